// The rules of calls: of functions, of composites, and out of the module.
#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "formats/reading/checks.h"
#include "formats/reading/text_forms.h"
#include "formats/stablehlo/rules.h"

namespace hlorun::stablehlo {
namespace {

Operands Call(Site& s) {
  const Attribute callee = s.name == "composite" ? s.attributes.Need({"decomposition"})
                                                 : s.attributes.Need({"callee", "value"});
  if (s.translator.specializes())
    return s.translator.Inline(s.translator.BodyOf(callee), s.frame, s.operands);
  return s.Make(Op::kCall, NoAttrs(), {s.translator.Function(callee)});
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
  const std::vector<Attribute> comparators = s.attributes.Items({"called_computations"});
  if (comparators.size() != 1 || d < 0 || d >= s.Result().rank())
    BadInput(s.op.location, "ApproxTopK needs one comparator, and a reduction_dim of its result");
  s.operands.resize(s.operands.size() / 2);  // the rest are initial values
  Operands results = s.b.Elements(s.b.Make(Op::kSort, s.operands, SortAttrs{{d}, true}, {},
                                           {s.translator.Function(comparators[0])}));
  for (Instruction*& sorted : results) sorted = s.b.Slice(sorted, d, 0, s.Result().dims[d]);
  return results;
}

int64_t Count(const Site& s, size_t operand) {
  const Dims count = s.ConstantOperand(operand);
  if (count.size() != 1)
    BadInput(s.op.location, "operand {} of this call must be a scalar", operand);
  return count[0];
}

Operands DynamicApproximateTopK(Site& s) {
  return ApproximateTopK(s.KeepingOperands(s.operands.size() - 1));
}

Operands DynamicTopK(Site& s) {
  const int64_t k = Count(s, 1);
  return s.KeepingOperands(1).Make(Op::kTopK, TopKAttrs{k, true});
}

// After the inputs and the initial values come the window's sizes, strides, two dilations and
// padding.
Operands DynamicReduceWindow(Site& s) {
  const size_t first = 2 * s.result_shapes.size();
  const std::vector<Attribute> combiners = s.attributes.Items({"called_computations"});
  const Dims sizes = s.ConstantOperand(first), strides = s.ConstantOperand(first + 1),
             base = s.ConstantOperand(first + 2), taps = s.ConstantOperand(first + 3),
             padding = s.ConstantOperand(first + 4);
  if (combiners.size() != 1 || strides.size() != sizes.size() || base.size() != sizes.size() ||
      taps.size() != sizes.size() || padding.size() != 2 * sizes.size())
    BadInput(s.op.location, "dynamic_reduce_window needs one combiner, and lists of one length");
  Window window;
  for (size_t d = 0; d < sizes.size(); ++d)
    window.push_back({.size = sizes[d],
                      .stride = strides[d],
                      .pad_low = padding[2 * d],
                      .pad_high = padding[2 * d + 1],
                      .base_dilation = base[d],
                      .window_dilation = taps[d]});
  RequireWithinLimits(window, s.op.location);
  return s.KeepingOperands(first).Make(Op::kReduceWindow, WindowAttrs{window},
                                       {s.translator.Function(combiners[0])});
}

// `{0}` in its message stands for the first operand after the condition.
Operands AssertShapes(Site& s) {
  const std::optional<Literal> holds = s.translator.Known(*s.Array(0));
  if (!holds || holds->size() != 1)
    Unsupported(s.op.location, "this assertion about sizes depends on data");
  if (holds->Get(0).bits != 0) return {};
  std::string message = s.attributes.Need({"error_message"}).String();
  for (size_t i = 1; i < s.operands.size(); ++i)
    absl::StrReplaceAll({{fmt::format("{{{}}}", i - 1), fmt::to_string(Count(s, i))}}, &message);
  std::ranges::replace_if(message, absl::ascii_iscntrl, ' ');
  BadInput({}, "{}: {}", s.translator.module().source->name, message);
}

// The calls that stand for ops which StableHLO lacks or once lacked, and which no backend is given.
Rule RuleOfTarget(std::string_view target) {
  static constexpr auto kRules = std::to_array<NamedRule>({
      {"ApproxTopK", ApproximateTopK},
      {"mhlo.erf", [](Site& s) { return s.Make(Op::kErf); }},
      {"mhlo.tan", [](Site& s) { return s.Make(Op::kTan); }},
      {"mhlo.topk",
       [](Site& s) {
         const Dictionary fields = s.attributes.Need({"mhlo.attributes"}).Fields();
         return s.Make(Op::kTopK, TopKAttrs{fields.Integer({"k"}),
                                            !fields.Find({"largest"}) || fields.Bool({"largest"})});
       }},
      {"shape_assertion", AssertShapes},
      {"stablehlo.dynamic_approx_top_k", DynamicApproximateTopK},
      {"stablehlo.dynamic_reduce_window", DynamicReduceWindow},
      {"stablehlo.dynamic_rng_bit_generator",
       [](Site& s) {
         return s.Sizing(1, 1).KeepingOperands(1).Make(Op::kRngBitGenerator, GeneratorOf(s));
       }},
      {"stablehlo.dynamic_top_k", DynamicTopK},
  });
  const auto found = std::ranges::find(kRules, target, &NamedRule::name);
  return found != kRules.end() ? found->rule : nullptr;
}

// The sizes of the results may be the last operands.
void TakeSizes(Site& s) {
  const Dims positions = s.attributes.Integers({"indices_of_shape_operands"});
  for (size_t i = 0; i < positions.size(); ++i) s.Sizing(positions[i], i);
  s.KeepingOperands(s.operands.size() - positions.size());
}

CallApi ApiOf(const Site& s) {
  const std::optional<Attribute> api = s.attributes.Find({"api_version"});
  if (api && api->Open().Peek() == '#')
    return api->Keyword().ends_with("UNSPECIFIED") ? CustomCallAttrs().api
                                                   : s.Choice<CallApi>(*api);
  const int64_t number = api ? api->Integer() : 0;
  return number > 0 && number < std::ssize(Spellings(CallApi())) ? static_cast<CallApi>(number)
                                                                 : CustomCallAttrs().api;
}

Operands CustomCall(Site& s) {
  const std::string target = s.attributes.Need({"call_target_name", "value"}).String();
  TakeSizes(s);
  if (const Rule rule = RuleOfTarget(target)) return rule(s);
  if (s.operands.size() == 1 && s.result_shapes.size() == 1 && target.ends_with("Sharding") &&
      Fits(s.operands[0]->shape, s.result_shapes[0]))
    s.result_shapes[0].dims = s.operands[0]->dims();
  if (Shape::Tuple(s.result_shapes).HasUnboundedDims())
    Unsupported(s.op.location, "the sizes that {} gives are not known", Escape(target));

  CustomCallAttrs attrs{
      .target = Escape(target),
      .has_side_effect = s.attributes.Bool({"has_side_effect"}) || target.starts_with("check.")};
  attrs.api = ApiOf(s);
  if (const std::vector<Attribute> layouts = s.attributes.Items({"operand_layouts"});
      !layouts.empty()) {
    for (const Instruction* operand : s.operands) attrs.operand_layouts.push_back(operand->shape);
    SetLayouts(attrs.operand_layouts, layouts);
  }
  for (const Attribute& alias : s.attributes.Items({"output_operand_aliases"})) {
    const Dictionary fields = alias.Fields();
    attrs.aliases.push_back({fields.Integers({"output_tuple_indices", "outputTupleIndices"}),
                             fields.Integer({"operand_index", "operandIndex"}),
                             fields.Integers({"operand_tuple_indices", "operandTupleIndices"})});
  }
  std::string config = BackendConfigOf(s, attrs);
  Shape shape = Shape::Tuple(s.result_shapes);
  const bool gives_one_tuple = shape.elements.size() == 1 && shape.elements[0].is_tuple();
  SetLayouts(gives_one_tuple ? shape.elements[0].elements : shape.elements,
             s.attributes.Items({"result_layouts"}));
  std::vector<Computation*> called;
  for (const Attribute& symbol : s.attributes.Items({"called_computations"}))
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
  static constexpr auto kRules =
      std::to_array<NamedRule>({{"call", Call}, {"composite", Call}, {"custom_call", CustomCall}});
  return kRules;
}

}  // namespace hlorun::stablehlo
