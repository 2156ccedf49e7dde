#include "formats/stablehlo/translator.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>

#include "formats/reading/text_forms.h"
#include "formats/stablehlo/entry.h"
#include "formats/stablehlo/origins.h"
#include "formats/stablehlo/quantization.h"
#include "formats/stablehlo/shardings.h"
#include "ir/limits.h"

namespace hlorun::stablehlo {
namespace {

bool IsConstant(const Instruction& x) {
  return (x.Is(Op::kBroadcast) ? *x.operand(0) : x).Is(Op::kConstant);
}

Instruction* CopyOfConstant(Builder& b, const Instruction& x) {
  return b.Clone(x, x.Is(Op::kBroadcast) ? Operands{b.Clone(*x.operand(0), {})} : Operands());
}

void RequireShapes(const Operands& values, const std::vector<Shape>& declared,
                   std::string_view what, Location where) {
  std::vector<Shape> shapes;
  for (const Instruction* value : values) shapes.push_back(value->shape);
  if (!std::ranges::equal(shapes, declared, Fits)) {
    BadInput(where, "{} gives {}, but is declared as {}", what,
             ToString(Shape::TupleUnlessSingle(shapes)),
             ToString(Shape::TupleUnlessSingle(declared)));
  }
}

void RequireBody(const Operation& function) {
  if (function.regions.size() != 1 || !function.regions[0].returns)
    BadInput(function.location, "@{} has no body that returns",
             AsName(function.attributes.Need({"sym_name"}).String()));
}

bool IsComparison(const Operation& op) {
  const std::optional<Attribute> target =
      op.name == "custom_call" ? op.attributes.Find({"call_target_name", "value"}) : std::nullopt;
  return op.dialect == "check" || (target && target->String().starts_with("check."));
}

// A function that needs nothing to run, and compares something.
bool IsTest(const Operation& function) {
  return function.regions.size() == 1 && function.regions[0].arguments.empty() &&
         std::ranges::any_of(function.regions[0].operations, IsComparison);
}

}  // namespace

Translator::Translator(Module& module, File& file) : module_(module), file_(file) {
  module_.name = "module";
  CollectFunctions(file.operations);
}

void Translator::TranslateModule(const Operation& entry, bool specializes, bool runs_every_check) {
  constexpr int64_t kOpsForFree = 1 << 18, kOpsPerValue = 256;
  specializes_ = specializes;
  ops_left_ = kOpsForFree + kOpsPerValue * file_.value_count + std::ssize(module_.source->text);
  module_.entry = Translate(FunctionNamed(entry.attributes.Need({"sym_name"})), entry.location);
  if (runs_every_check) AppendOtherChecks();
  if (KeepShardings(entry, *module_.entry) || module_.config.device_count() > 1) KeepMeshes();
  KeepSignature(entry, file_, module_);
}

void Translator::AppendOtherChecks() {
  for (auto& [name, function] : functions_) {
    if (function.is_started || !IsTest(*function.op)) continue;
    const Instruction origin = Origin(name, function.op->location, std::nullopt);
    Builder(*module_.entry, origin)
        .Make(Op::kCall, {}, NoAttrs(), {}, {Translate(function, origin.location)});
  }
}

void Translator::KeepMeshes() {
  if (meshes_.empty()) return;
  std::vector<std::string> meshes;
  for (const auto& [name, mesh] : meshes_)
    meshes.push_back(fmt::format("{} = {}", name, mesh.Text()));
  const std::string all = Escape(fmt::format("{{{}}}", fmt::join(meshes, ", ")));
  module_.annotations.push_back(
      {"frontend_attributes", module_.Keep(fmt::format(R"({{xla.sdy.meshes="{}"}})", all))});
}

void Translator::CollectFunctions(std::vector<Operation>& operations) {
  for (Operation& op : operations) {
    const Dictionary& attributes = op.attributes;
    if (op.name == "func") {
      const std::string name = attributes.Need({"sym_name"}).String();
      if (!functions_.emplace(name, FunctionEntry{&op}).second)
        BadInput(op.location, "@{} is defined twice", Escape(name));
    } else if (op.name == "module" && op.regions.size() == 1) {
      if (!functions_.empty()) BadInput(op.location, "a second module starts here");
      if (const auto name = attributes.Find({"sym_name"})) module_.name = AsName(name->String());
      module_.config.replica_count =
          std::max<int64_t>(attributes.Integer({"mhlo.num_replicas"}), 1);
      module_.config.partition_count =
          std::max<int64_t>(attributes.Integer({"mhlo.num_partitions"}), 1);
      CollectFunctions(op.regions[0].operations);
    } else if (op.name == "mesh") {
      meshes_.emplace(attributes.Need({"sym_name"}).String(), attributes.Need({"mesh"}));
    } else {
      BadInput(op.location, "{} is outside any function", op.name);
    }
  }
}

Operation& Translator::EntryFunction(const std::string& name) {
  std::vector<std::string> candidates, tests;
  for (const auto& [own_name, function] : functions_) {
    const std::optional<Attribute> visibility = function.op->attributes.Find({"sym_visibility"});
    if (!visibility || visibility->Keyword() != "private") candidates.push_back(own_name);
    if (IsTest(*function.op)) tests.push_back(own_name);
  }
  const std::string chosen = !name.empty()                 ? name
                             : functions_.contains("main") ? "main"
                             : !tests.empty()              ? tests[0]
                             : candidates.size() == 1      ? candidates[0]
                                                           : "main";
  if (!functions_.contains(chosen)) {
    BadInput({module_.source.get(), 0}, "there is no @{}, and {} other functions are public{}",
             Escape(chosen), candidates.size(),
             candidates.empty()
                 ? ""
                 : fmt::format("; choose one, as with --function={}", Escape(candidates[0])));
  }
  Operation& entry = *functions_.at(chosen).op;
  RequireBody(entry);
  return entry;
}

Attribute Translator::MeshNamed(const Attribute& symbol) const {
  const auto found = meshes_.find(symbol.String());
  if (found == meshes_.end())
    BadInput(symbol.location(), "there is no mesh @{}", Escape(symbol.String()));
  return found->second;
}

Translator::FunctionEntry& Translator::FunctionNamed(const Attribute& symbol) {
  const auto found = functions_.find(symbol.String());
  if (found == functions_.end())
    BadInput(symbol.location(), "there is no function @{}", Escape(symbol.String()));
  return found->second;
}

Computation* Translator::Function(const Attribute& symbol) {
  return Translate(FunctionNamed(symbol), symbol.location());
}

const Region& Translator::BodyOf(const Attribute& symbol) {
  const Operation& function = *FunctionNamed(symbol).op;
  RequireBody(function);
  return function.regions[0];
}

const Quantization* Translator::QuantizationOf(ValueId id) const {
  const auto found = quantizations_.find(id);
  return found != quantizations_.end() ? found->second : nullptr;
}

bool Translator::IsCopied(const Instruction& captured) {
  return IsConstant(captured) || (specializes_ && IsInteger(captured.type()) && Known(captured));
}

Computation* Translator::Translate(FunctionEntry& function, Location where) {
  if (function.computation != nullptr) return function.computation;
  const Operation& op = *function.op;
  const std::string name = AsName(op.attributes.Need({"sym_name"}).String());
  if (std::exchange(function.is_started, true))
    Unsupported(where, "@{} calls itself, which is not supported", name);
  RequireBody(op);
  Computation nothing(module_, "");
  function.computation = Subcomputation(op.regions[0], name, Frame{nothing});
  const Shape& result = function.computation->root->shape;
  if (!op.result_shapes.empty() && !Fits(result, Shape::TupleUnlessSingle(op.result_shapes))) {
    BadInput(op.regions[0].end, "@{} is declared to return {}, but returns {}", name,
             ToString(Shape::TupleUnlessSingle(op.result_shapes)), ToString(result));
  }
  return function.computation;
}

Computation* Translator::Subcomputation(const Region& region, std::string name, const Frame& outer,
                                        const Signature& signature) {
  Frame frame{*module_.AddComputation(std::move(name))};
  const Instruction boundary = Origin("state", region.end, std::nullopt);
  Builder b(frame.computation, boundary);
  Operands arguments;
  if (signature.takes_tuple) {
    Shape state = Shape::Tuple(signature.arguments);
    for (const ValueId id : signature.captures)
      state.elements.push_back(outer.values.at(id)->shape);
    arguments = b.Elements(b.Parameter(0, state));
    for (size_t i = signature.arguments.size(); const ValueId id : signature.captures)
      frame.values[id] = arguments[i++];
    arguments.resize(signature.arguments.size());
  } else {
    for (const Argument& argument : region.arguments) {
      if (argument.type.shape.HasUnboundedDims())
        Unsupported(argument.location, "the sizes of this argument are not known");
      const Instruction origin =
          Origin(argument.name.empty() ? fmt::format("arg{}", arguments.size()) : argument.name,
                 argument.location, argument.origin);
      arguments.push_back(
          Builder(frame.computation, origin).Parameter(std::ssize(arguments), argument.type.shape));
    }
  }
  for (const ValueId id : region.captures) {
    if (frame.values.contains(id)) continue;
    const Instruction& value = *outer.values.at(id);
    if (!IsCopied(value))
      Unsupported(
          region.end,
          "this region uses {} from outside it, which is supported only in loops and branches",
          value.name);
    frame.values[id] =
        IsConstant(value) ? CopyOfConstant(b, value) : b.Constant(Known(value).value());
  }
  Operands results = Inline(region, frame, arguments);
  for (const ValueId id : signature.captures) {
    if (signature.returns_captures) results.push_back(frame.values.at(id));
  }
  const Instruction end = Origin("result", region.end, std::nullopt);
  Builder at_end(frame.computation, end);
  frame.computation.root =
      signature.returns_captures ? at_end.Tuple(results) : at_end.TupleUnlessSingle(results);
  return Counted(&frame.computation);
}

Computation* Translator::Counted(Computation* computation) {
  for (const Instruction* x : computation->instructions()) growth_.Count(*computation, *x);
  return computation;
}

Operands Translator::Inline(const Region& region, Frame& frame, const Operands& arguments) {
  if (!region.returns) BadInput(region.end, "this region does not end in a return");
  if (depth_++ > kMaxCallDepth) BadInput(region.end, "calls nest more than {} deep", kMaxCallDepth);
  std::vector<Shape> declared;
  for (const Argument& argument : region.arguments) declared.push_back(argument.type.shape);
  RequireShapes(arguments, declared, "what is passed to this region", region.end);
  for (size_t i = 0; const Argument& argument : region.arguments) {
    frame.values[argument.id] = arguments[i++];
    if (argument.type.quantization) quantizations_[argument.id] = argument.type.quantization.get();
  }
  for (const Operation& op : region.operations) {
    if (--ops_left_ < 0)
      BadInput(op.location, "with its calls written out, the module is far larger than its file");
    try {
      TranslateOp(op, frame);
    } catch (const Error& error) {
      if (error.where().source != file_.spelled.get()) throw;
      throw Error(error.status(), op.location, error.cause());
    }
  }
  Operands results;
  for (const ValueId id : region.results) results.push_back(frame.values.at(id));
  --depth_;
  return results;
}

std::vector<ValueId> Translator::CapturesToPass(std::span<const Region> regions,
                                                const Frame& outer) {
  std::vector<ValueId> passed;
  absl::flat_hash_set<ValueId> seen;
  for (const Region& region : regions) {
    for (const ValueId id : region.captures) {
      if (seen.insert(id).second && !IsCopied(*outer.values.at(id))) passed.push_back(id);
    }
  }
  return passed;
}

void Translator::TranslateOp(const Operation& op, Frame& frame) {
  const bool is_numbered = op.result_name.empty() || absl::ascii_isdigit(op.result_name[0]);
  Instruction origin =
      Origin(is_numbered ? fmt::format("{}.{}", op.name, op.result_name) : op.result_name,
             op.location, op.origin);
  if (origin.name.ends_with('.')) origin.name.pop_back();
  const int64_t first_made = frame.computation.size();
  Site site(*this, frame, op, origin);
  const Rule rule = RuleFor(op.dialect, op.name, op.location);
  const bool is_quantized =
      !op.result_quantizations.empty() ||
      std::ranges::any_of(op.operands, [&](ValueId id) { return quantizations_.contains(id); });
  const Operands results = is_quantized ? ApplyQuantized(rule, site) : rule(site);
  RequireShapes(results, op.result_shapes, op.name, op.location);
  for (size_t i = 0; i < results.size(); ++i) {
    frame.values[op.first_result + static_cast<ValueId>(i)] = results[i];
    if (const Quantization* q = op.QuantizationOf(i))
      quantizations_[op.first_result + static_cast<ValueId>(i)] = q;
    if (op.result_shapes[i].HasUnboundedDims())
      RequireWithinLimits(results[i]->dims(), op.location);
    if (results[i]->id >= first_made)
      results[i]->shape.bounded_dims = op.result_shapes[i].bounded_dims;
  }
}

Instruction Translator::Origin(std::string_view name, Location where,
                               std::optional<Location> origin) {
  Instruction x(Op::kTuple, Shape(), {}, NoAttrs());
  x.name = AsName(name);
  x.location = where;
  if (origin) AnnotateWithOrigin(module_, x, OriginAt(*origin, file_));
  return x;
}

}  // namespace hlorun::stablehlo
