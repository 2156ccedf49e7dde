#include "ir/custom_call.h"

#include "ir/shape_rules/shape_rules.h"

namespace hlorun {
namespace {

bool HasPart(const Shape& shape, const Dims& index) {
  const Shape* part = &shape;
  for (const int64_t i : index) {
    if (i < 0 || i >= std::ssize(part->elements)) return false;
    part = &part->elements[i];
  }
  return true;
}

void CheckAliases(const Instruction& x) {
  for (const Alias& alias : x.attrs<CustomCallAttrs>().aliases) {
    Require(alias.input >= 0 && alias.input < x.operand_count() &&
                HasPart(x.operand(alias.input)->shape, alias.input_index) &&
                HasPart(x.shape, alias.output_index),
            x, "aliases part {} of its result with part {} of operand {}, but lacks one of them",
            alias.output_index, alias.input_index, alias.input);
  }
}

}  // namespace

void CallRegistry::Add(std::string_view target, CustomCall definition) {
  definitions_[std::string(target)] = std::move(definition);
}

const CustomCall* CallRegistry::Find(std::string_view target) const {
  const auto found = definitions_.find(std::string(target));
  return found == definitions_.end() ? nullptr : &found->second;
}

void CallRegistry::Define(Module& module) const {
  for (const Computation* computation : module.Computations()) {
    for (Instruction* x : computation->instructions()) {
      if (!x->Is(Op::kCustomCall) || DefinitionOf(*x) != nullptr) continue;
      auto& call = std::get<CustomCallAttrs>(x->attributes);
      call.definition = Find(call.target);
      const auto* opaque = std::get_if<OpaqueConfig>(&*call.config);
      if (call.definition == nullptr || !call.definition->read_config || opaque == nullptr)
        continue;
      try {
        call.config = call.definition->read_config(call, opaque->bytes);
      } catch (const RefusedConfig& refused) {
        call.config = CallConfig(refused);
      }
    }
  }
}

const CustomCall* DefinitionOf(const Instruction& x) {
  return x.Is(Op::kCustomCall) ? x.attrs<CustomCallAttrs>().definition : nullptr;
}

LibraryRoutine LibraryRoutineOf(const Instruction& x) {
  if (x.Is(Op::kFft)) return LibraryRoutine::kFft;
  const CustomCall* definition = DefinitionOf(x);
  return definition != nullptr ? definition->library : LibraryRoutine::kNone;
}

void VerifyCustomCall(const Instruction& x) {
  CheckAliases(x);
  const CustomCall* definition = DefinitionOf(x);
  if (definition == nullptr) {
    Unsupported(x.location,
                "custom-call to the unknown target \"{0}\" is not supported; --stub={0}[=FILE.hlo] "
                "stands in for it, and --plugin={0}=LIBRARY.so:SYMBOL calls its handler",
                x.attrs<CustomCallAttrs>().target);
  }
  const auto* refused = std::get_if<RefusedConfig>(&*x.attrs<CustomCallAttrs>().config);
  if (refused != nullptr && definition->read_config)
    throw Error(refused->status, x.location, refused->cause);
  definition->check(x);
}

bool MayFail(const Instruction& x) {
  const CustomCall* definition = DefinitionOf(x);
  return (definition != nullptr && definition->call_on_host) ||
         std::ranges::any_of(x.called, [](const Computation* callee) {
           return std::ranges::any_of(callee->instructions(), [](auto* y) { return MayFail(*y); });
         });
}

const PrecisionConfig& PrecisionOf(const Instruction& library_call) {
  return LibraryRoutineOf(library_call) == LibraryRoutine::kCublasMatmul
             ? ConfigOf<GemmCall>(library_call).dot.precision
             : library_call.attrs<CustomCallAttrs>().convolution.precision;
}

}  // namespace hlorun
