#include "formats/stablehlo/translator.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "formats/reading/text_forms.h"
#include "formats/stablehlo/origins.h"
#include "formats/stablehlo/rules.h"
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
  if (!std::ranges::equal(shapes, declared, Compatible)) {
    BadInput(where, "{} gives {}, but is declared as {}", what,
             ToString(Shape::TupleUnlessSingle(shapes)),
             ToString(Shape::TupleUnlessSingle(declared)));
  }
}

// HLO has no place for JAX's paths, so they become the op_name of the tuple, parted by semicolons.
void KeepResultNames(const Operation& function, Computation& entry) {
  std::vector<std::string> names;
  for (const std::optional<Attribute>& attributes : ResultAttributesOf(function)) {
    const auto name = attributes ? attributes->Fields().Find({"jax.result_info"}) : std::nullopt;
    names.push_back(name ? absl::StrReplaceAll(name->String(), {{";", ","}}) : "");
  }
  if (names.size() > 1 && !std::ranges::all_of(names, &std::string::empty))
    AnnotateWithOrigin(entry.module(), *entry.root, {absl::StrJoin(names, ";")});
}

void KeepDonations(const Operation& function, ModuleConfig& config) {
  const bool gives_tuple = function.regions[0].results.size() != 1;
  for (int64_t i = 0; const std::optional<Attribute>& attributes : ArgumentAttributesOf(function)) {
    if (attributes && attributes->Fields().Find({"tf.aliasing_output"})) {
      const int64_t output = attributes->Fields().Integer({"tf.aliasing_output"});
      config.aliases.push_back({gives_tuple ? Dims{output} : Dims(), i, {}, AliasKind::kMay});
    } else if (attributes && attributes->Fields().Bool({"jax.buffer_donor"})) {
      config.donors.push_back({i});
    }
    ++i;
  }
}

}  // namespace

void Translator::TranslateModule() {
  module_.name = "module";
  CollectFunctions(file_.operations);
  FunctionEntry& entry = EntryFunction();
  module_.entry = Translate(entry, entry.op->location);
  const bool has_shardings = KeepShardings(*entry.op, *module_.entry);
  KeepResultNames(*entry.op, *module_.entry);
  KeepDonations(*entry.op, module_.config);
  std::vector<std::string> meshes;
  for (const auto& [name, mesh] : meshes_)
    meshes.push_back(fmt::format("{} = {}", name, mesh.Text()));
  if (!meshes.empty() && (has_shardings || module_.config.device_count() > 1)) {
    const std::string all = Escape(fmt::format("{{{}}}", fmt::join(meshes, ", ")));
    module_.annotations.push_back(
        {"frontend_attributes", module_.Keep(fmt::format(R"({{xla.sdy.meshes="{}"}})", all))});
  }
  // JAX keeps the names of a function's arguments as their locations.
  for (size_t i = 0; const Argument& argument : entry.op->regions[0].arguments) {
    const std::string name =
        argument.origin ? OriginAt(*argument.origin, file_.aliases).op_name : "";
    if (!name.empty()) module_.entry->parameters()[i]->name = AsName(name);
    ++i;
  }
}

void Translator::CollectFunctions(const std::vector<Operation>& operations) {
  for (const Operation& op : operations) {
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

Translator::FunctionEntry& Translator::EntryFunction() {
  if (functions_.contains("main")) return functions_.at("main");
  std::vector<FunctionEntry*> candidates;
  for (auto& [name, function] : functions_) {
    const std::optional<Attribute> visibility = function.op->attributes.Find({"sym_visibility"});
    if (!visibility || visibility->Keyword() == "public") candidates.push_back(&function);
  }
  if (candidates.size() != 1) {
    BadInput({module_.source.get(), 0}, "there is no @main, and {} other functions are public",
             candidates.size());
  }
  return *candidates[0];
}

Attribute Translator::MeshNamed(const Attribute& symbol) const {
  const auto found = meshes_.find(symbol.String());
  if (found == meshes_.end())
    BadInput(symbol.location(), "there is no mesh @{}", Escape(symbol.String()));
  return found->second;
}

Computation* Translator::Function(const Attribute& symbol) {
  const auto found = functions_.find(symbol.String());
  if (found == functions_.end())
    BadInput(symbol.location(), "there is no function @{}", Escape(symbol.String()));
  return Translate(found->second, symbol.location());
}

Computation* Translator::Translate(FunctionEntry& function, Location where) {
  if (function.computation != nullptr) return function.computation;
  const Operation& op = *function.op;
  const std::string name = AsName(op.attributes.Need({"sym_name"}).String());
  if (std::exchange(function.is_started, true))
    Unsupported(where, "@{} calls itself, which is not supported", name);
  if (op.regions.size() != 1 || !op.regions[0].returns)
    BadInput(op.location, "@{} has no body that returns", name);
  Computation nothing(module_, "");
  function.computation = Subcomputation(op.regions[0], name, Frame{nothing});
  const Shape& result = function.computation->root->shape;
  if (!op.result_shapes.empty() &&
      !Compatible(result, Shape::TupleUnlessSingle(op.result_shapes))) {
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
    Shape state;
    for (const Argument& argument : region.arguments) state.elements.push_back(argument.shape);
    for (const ValueId id : signature.captures)
      state.elements.push_back(outer.values.at(id)->shape);
    arguments = b.Elements(b.Parameter(0, state));
    for (size_t i = region.arguments.size(); const ValueId id : signature.captures)
      frame.values[id] = arguments[i++];
    arguments.resize(region.arguments.size());
  } else {
    for (const Argument& argument : region.arguments) {
      const Instruction origin = Origin(argument.name, argument.location, argument.origin);
      arguments.push_back(
          Builder(frame.computation, origin).Parameter(std::ssize(arguments), argument.shape));
    }
  }
  for (const ValueId id : region.captures) {
    if (frame.values.contains(id)) continue;
    const Instruction& value = *outer.values.at(id);
    if (!IsConstant(value))
      Unsupported(
          region.end,
          "this region uses {} from outside it, which is supported only in loops and branches",
          value.name);
    frame.values[id] = CopyOfConstant(b, value);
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
  for (const Argument& argument : region.arguments) declared.push_back(argument.shape);
  RequireShapes(arguments, declared, "what is passed to this region", region.end);
  for (size_t i = 0; i < arguments.size(); ++i) frame.values[region.arguments[i].id] = arguments[i];
  for (const Operation& op : region.operations) TranslateOp(op, frame);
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
      if (seen.insert(id).second && !IsConstant(*outer.values.at(id))) passed.push_back(id);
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
  const Operands results = RuleFor(op.dialect, op.name, op.location)(site);
  RequireShapes(results, op.result_shapes, op.name, op.location);
  for (size_t i = 0; i < results.size(); ++i) {
    frame.values[op.first_result + static_cast<ValueId>(i)] = results[i];
    if (results[i]->id >= first_made)
      results[i]->shape.bounded_dims = op.result_shapes[i].bounded_dims;
  }
}

Instruction Translator::Origin(std::string_view name, Location where,
                               std::optional<Location> origin) {
  Instruction x(Op::kTuple, Shape(), {}, NoAttrs());
  x.name = AsName(name);
  x.location = where;
  if (origin) AnnotateWithOrigin(module_, x, OriginAt(*origin, file_.aliases));
  return x;
}

}  // namespace hlorun::stablehlo
