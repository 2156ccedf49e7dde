#include "formats/stablehlo/rules.h"

#include "formats/reading/unknown_names.h"
#include "ir/limits.h"
#include "ir/patterns.h"

namespace hlorun::stablehlo {
namespace {

// Most ops are HLO's, with '_' for '-'.
std::optional<Op> PlainOpNamed(std::string_view name) {
  std::string hyphenated(name);
  std::ranges::replace(hyphenated, '_', '-');
  const std::optional<Op> op = OpNamed(hyphenated);
  if (!op || !std::holds_alternative<NoAttrs>(DefaultAttributes(*op))) return std::nullopt;
  const bool is_plain = Has(*op, kElementwise) || Has(*op, kAliases) || op == Op::kReshape ||
                        op == Op::kDynamicUpdateSlice;
  return is_plain ? op : std::nullopt;
}

Operands Plain(Site& s) { return s.Make(PlainOpNamed(s.name).value()); }

const auto& Rules() {
  static const auto rules = [] {
    absl::flat_hash_map<std::string_view, Rule, std::hash<std::string_view>> by_name;
    for (const auto list :
         {ArrayRules(), ProductRules(), RegionRules(), CallRules(), DeviceRules(), ChloRules()}) {
      for (const auto& [name, rule] : list) by_name.emplace(name, rule);
    }
    return by_name;
  }();
  return rules;
}

bool IsRefused(std::string_view dialect, std::string_view name) {
  static constexpr auto kRefused =
      Spelled("async_done", "async_start", "cross-replica-sum", "dynamic_conv", "dynamic_gather",
              "einsum", "recv", "send", "torch_index_select", "unary_einsum", "uniform_dequantize",
              "uniform_quantize");
  return dialect == "sdy" || dialect == "mhlo" ||
         std::ranges::find(kRefused, name) != kRefused.end();
}

}  // namespace

Rule RuleFor(std::string_view dialect, std::string_view name, Location where) {
  // Shardy's collectives have StableHLO's names, and other meanings.
  const std::string key = dialect == "sdy" ? fmt::format("sdy.{}", name) : std::string(name);
  if (const auto found = Rules().find(key); found != Rules().end()) return found->second;
  if (PlainOpNamed(key)) return Plain;
  if (dialect == "chlo" && name.starts_with("broadcast_")) return Rules().at("chlo.broadcast_");
  if (IsRefused(dialect, name)) Unsupported(where, "{}.{} is not supported", dialect, name);
  std::vector<std::string> known;
  for (const auto& [rule_name, rule] : Rules()) known.emplace_back(rule_name);
  for (const OpInfo& info : AllOps()) {
    if (PlainOpNamed(info.name)) std::ranges::replace(known.emplace_back(info.name), '-', '_');
  }
  std::ranges::sort(known);
  BadInput(where, "unknown op '{}.{}'; {}", dialect, name, HintAbout(name, known));
}

Site::Site(Translator& translator, Frame& frame, const Operation& op, const Instruction& origin)
    : translator(translator),
      frame(frame),
      op(op),
      attributes(op.attributes),
      name(op.name),
      b(frame.computation, origin) {
  for (const ValueId id : op.operands) operands.push_back(frame.values.at(id));
}

Instruction* Site::Array(size_t i) const {
  if (i >= operands.size() || !operands[i]->shape.is_array())
    BadInput(op.location, "{} needs a tensor as operand {}", op.name, i);
  return operands[i];
}

const Shape& Site::Result(size_t i) const {
  if (i >= op.result_shapes.size() || !op.result_shapes[i].is_array())
    BadInput(op.location, "{} gives a tensor as result {}", op.name, i);
  return op.result_shapes[i];
}

Dims Site::ConstantOperand(size_t i) const {
  const Instruction& x = *Array(i);
  if (!IsInteger(x.type()) || x.shape.size() > kMaxRank)
    BadInput(op.location, "{} needs a list of integers as operand {}", op.name, i);
  const std::optional<Scalar> splat = SplatValue(x);
  if (!splat && !x.IsLiteral())
    Unsupported(op.location, "{} is supported only where operand {} is a constant", op.name, i);
  Dims values;
  for (int64_t k = 0; k < x.shape.size(); ++k)
    values.push_back(static_cast<int64_t>((splat ? *splat : x.literal().Get(k)).bits));
  return values;
}

const Region& Site::RegionAt(size_t i) const {
  if (i >= op.regions.size())
    BadInput(op.location, "{} needs {} regions, but has {}", op.name, i + 1, op.regions.size());
  return op.regions[i];
}

Computation* Site::Body(size_t i) const {
  return translator.Subcomputation(RegionAt(i), fmt::format("{}_body", op.name), frame);
}

void Site::RefuseKeyword(const Attribute& attribute) const {
  BadInput(attribute.location(), "{} has the unknown choice '{}'; {}", op.name, attribute.Keyword(),
           HintAbout("", {}));
}

Operands Site::Make(Op made, Attributes made_attributes,
                    std::initializer_list<Computation*> called) {
  return ResultsOf(b.Make(made, operands, std::move(made_attributes),
                          Shape::TupleUnlessSingle(op.result_shapes), called));
}

Operands Site::ResultsOf(Instruction* x) {
  return op.result_shapes.size() == 1 ? Operands{x} : b.Elements(x);
}

}  // namespace hlorun::stablehlo
