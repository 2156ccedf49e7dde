// The rules of calls: of functions, of composites, and out of the module.
#include "formats/reading/text_forms.h"
#include "formats/stablehlo/rules.h"

namespace hlorun::stablehlo {
namespace {

Operands Call(Site& s) {
  return s.Make(Op::kCall, NoAttrs(),
                {s.translator.Function(s.attributes.Need({"callee", "value"}))});
}

Operands Composite(Site& s) {
  return s.Make(Op::kCall, NoAttrs(),
                {s.translator.Function(s.attributes.Need({"decomposition"}))});
}

std::vector<Attribute> ItemsOf(const Site& s, std::string_view name) {
  const std::optional<Attribute> list = s.attributes.Find({name});
  return list ? list->Items() : std::vector<Attribute>();
}

void SetLayouts(std::vector<Shape>& shapes, const std::vector<Attribute>& layouts) {
  for (size_t i = 0; i < std::min(shapes.size(), layouts.size()); ++i) {
    shapes[i].minor_to_major = layouts[i].Integers();
    if (!IsPermutation(shapes[i].minor_to_major, shapes[i].rank()))
      BadInput(layouts[i].location(), "this layout does not list each dimension of {} once",
               ToString(shapes[i]));
  }
}

// The typed FFI's attributes are a dictionary, which HLO keeps as MLIR's text.
std::string BackendConfigOf(const Site& s, CustomCallAttrs& attrs) {
  const std::optional<Attribute> config =
      s.attributes.Find({"mhlo.backend_config", "backend_config"});
  if (!config) return "";
  if (config->Text().starts_with('"')) return config->String();
  attrs.api = CallApi::kTypedFfi;
  return std::string(config->Text());
}

// HLO has no such call: XLA expands it as it reads StableHLO. The exact answer meets any recall.
Operands ApproximateTopK(Site& s) {
  const Dictionary config = s.attributes.Need({"mhlo.backend_config", "backend_config"}).Fields();
  config.RequireOnly({"reduction_dim", "top_k", "aggregate_to_topk", "recall_target", "is_fallback",
                      "reduction_input_size_override"});
  const int64_t d = config.Integer({"reduction_dim"});
  const std::vector<Attribute> comparators = ItemsOf(s, "called_computations");
  if (comparators.size() != 1 || d < 0 || d >= s.Result().rank())
    BadInput(s.op.location, "ApproxTopK needs one comparator, and a reduction_dim of its result");
  s.operands.resize(s.operands.size() / 2);  // the rest are initial values
  Operands results = s.b.Elements(s.b.Make(Op::kSort, s.operands, SortAttrs{{d}, true}, {},
                                           {s.translator.Function(comparators[0])}));
  for (Instruction*& sorted : results) sorted = s.b.Slice(sorted, d, 0, s.Result().dims[d]);
  return results;
}

Operands CustomCall(Site& s) {
  const std::string target = s.attributes.Need({"call_target_name", "value"}).String();
  if (target == "ApproxTopK") return ApproximateTopK(s);
  // Older serialized modules hold MHLO's own ops as custom calls.
  if (target == "mhlo.erf" || target == "mhlo.tan")
    return s.Make(OpNamed(target.substr(target.find('.') + 1)).value());
  if (target == "mhlo.topk") {
    const Dictionary fields = s.attributes.Need({"mhlo.attributes"}).Fields();
    return s.Make(Op::kTopK, TopKAttrs{fields.Integer({"k"}),
                                       !fields.Find({"largest"}) || fields.Bool({"largest"})});
  }

  CustomCallAttrs attrs{.target = Escape(target),
                        .has_side_effect = s.attributes.Bool({"has_side_effect"})};
  if (const int64_t api = s.attributes.Integer({"api_version"});
      api > 0 && api < std::ssize(Spellings(CallApi())))
    attrs.api = static_cast<CallApi>(api);
  if (const std::vector<Attribute> layouts = ItemsOf(s, "operand_layouts"); !layouts.empty()) {
    for (const Instruction* operand : s.operands) attrs.operand_layouts.push_back(operand->shape);
    SetLayouts(attrs.operand_layouts, layouts);
  }
  for (const Attribute& alias : ItemsOf(s, "output_operand_aliases")) {
    const Dictionary fields = alias.Fields();
    attrs.aliases.push_back({fields.Integers({"output_tuple_indices"}),
                             fields.Integer({"operand_index"}),
                             fields.Integers({"operand_tuple_indices"})});
  }
  std::string config = BackendConfigOf(s, attrs);
  Shape shape = Shape::Tuple(s.op.result_shapes);
  const bool gives_one_tuple = shape.elements.size() == 1 && shape.elements[0].is_tuple();
  SetLayouts(gives_one_tuple ? shape.elements[0].elements : shape.elements,
             ItemsOf(s, "result_layouts"));
  std::vector<Computation*> called;
  for (const Attribute& symbol : ItemsOf(s, "called_computations"))
    called.push_back(s.translator.Function(symbol));

  Instruction* call = s.b.Make(Op::kCustomCall, s.operands, attrs,
                               Shape::TupleUnlessSingle(shape.elements), called);
  SetBackendConfig(s.translator.module(), *call, std::move(config));
  if (const auto sharding = s.attributes.Find({"mhlo.sharding"}))
    Annotate(s.translator.module(), *call, "sharding", sharding->String());
  return s.ResultsOf(call);
}

}  // namespace

std::span<const NamedRule> CallRules() {
  static constexpr auto kRules = std::to_array<NamedRule>(
      {{"call", Call}, {"composite", Composite}, {"custom_call", CustomCall}});
  return kRules;
}

}  // namespace hlorun::stablehlo
