// Rebuilds the module with every dynamic dimension at its bound and its size as a value of its own.
// Sizes cross a loop's or branch's boundary in a tuple after the value. The entry takes its
// parameters' sizes as further parameters, and returns such a tuple if its result is dynamic.
#include "ir/custom_call.h"
#include "ir/patterns.h"
#include "ir/rewrite.h"
#include "ir/values/leaf_index.h"
#include "passes/legalize/dynamic_sizes.h"
#include "passes/passes.h"

namespace hlorun {
namespace {

using Value = Instruction*;
// The leaf and the dimension of each size that crosses a boundary.
using Pattern = std::vector<std::pair<size_t, int64_t>>;

bool HandlesSizes(const Instruction* x) {
  return x->Is(Op::kGetDimensionSize) || x->Is(Op::kSetDimensionSize) || x->Is(Op::kDynamicReshape);
}

// The dimensions that are dynamic in any of `declared`, or in `known`.
Pattern PatternOf(const std::vector<const Shape*>& declared, const PaddedValue* known = nullptr) {
  Pattern pattern;
  for (const Shape* shape : declared) {
    for (size_t leaf = 0; const Shape* array : shape->Leaves()) {
      for (int64_t d = 0; d < array->rank(); ++d) {
        if (array->IsBounded(d) || (known != nullptr && known->sizes[leaf][d] != nullptr))
          pattern.emplace_back(leaf, d);
      }
      ++leaf;
    }
  }
  std::ranges::sort(pattern);
  pattern.erase(std::unique(pattern.begin(), pattern.end()), pattern.end());
  return pattern;
}

Value Pack(Builder& b, const PaddedValue& padded, const Pattern& pattern) {
  Operands parts = {padded.value};
  const std::vector<const Shape*> leaves = padded.value->shape.Leaves();
  for (const auto& [leaf, d] : pattern) {
    Value size = padded.sizes[leaf][d];
    parts.push_back(size != nullptr
                        ? size
                        : b.Splat(Shape(Type::kS32), static_cast<double>(leaves[leaf]->dims[d])));
  }
  return b.TupleUnlessSingle(parts);
}

PaddedValue Unpack(Builder& b, Value packed, const Pattern& pattern) {
  PaddedValue padded = PaddedValue::Static(pattern.empty() ? packed : b.Element(packed, 0));
  for (int64_t i = 1; const auto& [leaf, d] : pattern)
    padded.sizes[leaf][d] = b.Element(packed, i++);
  return padded;
}

PaddedValue Translate(Computation& into, const Computation& source,
                      std::span<const PaddedValue> arguments);

Computation* TranslateCallee(const Computation& callee, const Shape& packed, const Pattern& in,
                             const Pattern& out) {
  Computation* padded = callee.module().AddComputation(callee.name);
  Builder b(*padded, *callee.root);
  padded->root =
      Pack(b, Translate(*padded, callee, std::array{Unpack(b, b.Parameter(0, packed), in)}), out);
  return padded;
}

PaddedValue TranslateLoop(Builder& b, const Instruction& x, const PaddedValue& initial) {
  const Computation &condition = *x.called[kLoopCondition], &body = *x.called[kLoopBody];
  const Pattern state = PatternOf({&x.shape, &body.root->shape}, &initial);
  Value start = Pack(b, initial, state);
  return Unpack(b,
                b.Make(Op::kWhile, {start}, NoAttrs(), {},
                       {TranslateCallee(condition, start->shape, state, {}),
                        TranslateCallee(body, start->shape, state, state)}),
                state);
}

PaddedValue TranslateConditional(Builder& b, const Instruction& x,
                                 std::span<const PaddedValue> operands) {
  std::vector<const Shape*> results = {&x.shape};
  for (const Computation* branch : x.called) results.push_back(&branch->root->shape);
  const Pattern out = PatternOf(results);
  Operands packed = {operands[0].value};
  decltype(x.called) branches;
  for (const Computation* branch : x.called) {
    const PaddedValue& argument = operands[packed.size()];
    const Pattern in = PatternOf({&argument.value->shape}, &argument);
    packed.push_back(Pack(b, argument, in));
    branches.push_back(TranslateCallee(*branch, packed.back()->shape, in, out));
  }
  Value conditional = b.Clone(x, packed, branches[0]->root->shape);
  conditional->called = branches;
  return Unpack(b, conditional, out);
}

// XLA's own markers for the two ends of a padded stretch.
std::optional<PaddedValue> TranslateMarker(Builder& b, const Instruction& x,
                                           std::span<const PaddedValue> operands) {
  const std::string& target = x.attrs<CustomCallAttrs>().target;
  if (operands.empty() || !operands[0].value->shape.is_array()) return std::nullopt;
  PaddedValue padded = operands[0];
  Operands parts = {padded.value};
  for (int64_t d = 0; d < padded.value->rank(); ++d) parts.push_back(padded.SizeOf(b, d));
  if (target == "PadToStatic") return PaddedValue::Static(b.Tuple(parts));
  if (target != "SliceToDynamic" || operands.size() != parts.size()) return std::nullopt;
  for (size_t i = 1; i < parts.size(); ++i) {
    padded.sizes[0][i - 1] = b.Make(Op::kClamp, {b.Like(parts[i], 0), operands[i].value, parts[i]});
  }
  return padded;
}

PaddedValue TranslateOne(Computation& into, const Instruction& x,
                         std::span<const PaddedValue> operands) {
  Builder b(into, x);
  if (x.Is(Op::kCall) || x.Is(Op::kFusion)) return Translate(into, *x.called[0], operands);
  if (x.Is(Op::kWhile)) return TranslateLoop(b, x, operands[0]);
  if (x.Is(Op::kConditional)) return TranslateConditional(b, x, operands);
  if (x.Is(Op::kCustomCall)) {
    if (std::optional<PaddedValue> marked = TranslateMarker(b, x, operands)) return *marked;
  }
  const CustomCall* call = DefinitionOf(x);
  const bool regroups = x.Has(kAliases) || (call != nullptr && call->passes_through);
  if (HandlesSizes(&x) || (!regroups && std::ranges::any_of(operands, &PaddedValue::is_dynamic)))
    return ApplyToPadded(b, x, operands);

  Operands values;
  std::vector<Operands> sizes;
  for (const PaddedValue& operand : operands) {
    values.push_back(operand.value);
    sizes = Join(std::move(sizes), operand.sizes);
  }
  PaddedValue result = PaddedValue::Static(b.Clone(x, values, WithoutBounds(x.shape)));
  if (regroups && !x.Is(Op::kAfterAll)) {
    const int64_t first =
        x.Is(Op::kGetTupleElement) ? LeafIndex().FirstLeafOf(values[0]->shape, x.tuple_index()) : 0;
    std::copy_n(sizes.begin() + first, result.sizes.size(), result.sizes.begin());
  }
  return result;
}

PaddedValue Translate(Computation& into, const Computation& source,
                      std::span<const PaddedValue> arguments) {
  std::vector<PaddedValue> translated;
  for (const Instruction* x : source.instructions()) {
    std::vector<PaddedValue> operands;
    for (const Instruction* operand : x->operands) operands.push_back(translated[operand->id]);
    translated.push_back(x->Is(Op::kParameter) ? arguments[x->parameter_number()]
                                               : TranslateOne(into, *x, operands));
  }
  return translated[source.root->id];
}

}  // namespace

bool PadDynamicDimensions(Module& module, const PassContext&) {
  const auto is_dynamic = [](const Instruction& x) {
    return HandlesSizes(&x) || x.shape.HasBoundedDims();
  };
  if (!AnyInstruction(module, is_dynamic)) return false;

  const Computation& source = *module.entry;
  Computation* entry = module.AddComputation(source.name);
  std::vector<PaddedValue> arguments;
  for (const Instruction* parameter : source.parameters()) {
    arguments.push_back(PaddedValue::Static(
        Builder(*entry, *parameter)
            .Parameter(std::ssize(arguments), WithoutBounds(parameter->shape))));
  }
  for (int64_t next = std::ssize(arguments); const Instruction* parameter : source.parameters()) {
    for (const auto& [leaf, d] : PatternOf({&parameter->shape})) {
      arguments[parameter->parameter_number()].sizes[leaf][d] =
          Builder(*entry, *parameter).Parameter(next++, Shape(Type::kS32));
    }
  }
  Builder b(*entry, *source.root);
  entry->root = Pack(b, Translate(*entry, source, arguments), PatternOf({&source.root->shape}));
  module.entry = entry;
  std::erase_if(module.annotations, [](const Annotation& annotation) {
    return annotation.name == "entry_computation_layout";
  });
  module.RemoveUncalledComputations();
  return true;
}

}  // namespace hlorun
