#include "formats/stablehlo/rules.h"

#include "formats/reading/unknown_names.h"
#include "formats/stablehlo/quantization.h"
#include "ir/limits.h"

namespace hlorun::stablehlo {
namespace {

std::optional<Op> PlainOpNamed(std::string_view name) {
  const std::optional<Op> op = OpLike(name);
  if (!op || !std::holds_alternative<NoAttrs>(DefaultAttributes(*op))) return std::nullopt;
  const bool is_plain = Has(*op, kElementwise) || Has(*op, kAliases) || op == Op::kReshape ||
                        op == Op::kDynamicUpdateSlice;
  return is_plain ? op : std::nullopt;
}

Operands Plain(Site& s) { return s.Make(PlainOpNamed(s.name).value()); }

const auto& Rules() {
  static const auto rules = [] {
    absl::flat_hash_map<std::string_view, Rule, std::hash<std::string_view>> by_name;
    for (const auto list : {ArrayRules(), ProductRules(), RegionRules(), CallRules(), DeviceRules(),
                            ChloRules(), SizeRules(), CheckRules()}) {
      for (const auto& [name, rule] : list) by_name.emplace(name, rule);
    }
    return by_name;
  }();
  return rules;
}

// Their ops have names of StableHLO's, and other meanings.
bool HasOwnRules(std::string_view dialect) {
  return std::ranges::count(Spelled("sdy", "arith", "tensor", "shape", "check", "interpreter"),
                            dialect) > 0;
}

void RequireSized(const Site& s, const Shape& declared) {
  if (declared.HasUnboundedDims())
    Unsupported(s.op.location, "the sizes that this {} gives are not known", s.op.name);
}

bool IsRefused(std::string_view name) {
  constexpr auto kRefused = Spelled("async_done", "async_start", "cross-replica-sum", "einsum",
                                    "torch_index_select", "unary_einsum");
  return std::ranges::count(kRefused, name) > 0;
}

}  // namespace

std::optional<Op> OpLike(std::string_view name) {
  std::string hyphenated(name);
  std::ranges::replace(hyphenated, '_', '-');
  return OpNamed(hyphenated);
}

bool IsKnownOp(std::string_view name) {
  return Rules().contains(name) || PlainOpNamed(name) || IsRefused(name);
}

Rule RuleFor(std::string_view dialect, std::string_view name, Location where) {
  const std::string key =
      HasOwnRules(dialect) ? fmt::format("{}.{}", dialect, name) : std::string(name);
  if (const auto found = Rules().find(key); found != Rules().end()) return found->second;
  if (PlainOpNamed(key)) return Plain;
  if (dialect == "chlo" && name.starts_with("broadcast_")) return Rules().at("chlo.broadcast_");
  if (dialect == "mhlo" || HasOwnRules(dialect) || IsRefused(name))
    Unsupported(where, "{}.{} is not supported", dialect, name);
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
      b(frame.computation, origin),
      result_shapes(op.result_shapes) {
  for (const ValueId id : op.operands) operands.push_back(frame.values.at(id));
}

Instruction* Site::Array(size_t i) const {
  if (i >= operands.size() || !operands[i]->shape.is_array())
    BadInput(op.location, "{} needs a tensor as operand {}", op.name, i);
  return operands[i];
}

const Quantization* Site::QuantizationOf(size_t i) const {
  return i < op.operands.size() ? translator.QuantizationOf(op.operands[i]) : nullptr;
}

Type Site::ResultType(size_t i) const {
  if (i >= result_shapes.size() || !result_shapes[i].is_array())
    BadInput(op.location, "{} gives a tensor as result {}", op.name, i);
  return result_shapes[i].type;
}

const Shape& Site::Result(size_t i) const {
  ResultType(i);
  RequireSized(*this, result_shapes[i]);
  return result_shapes[i];
}

Dims Site::ConstantOperand(size_t i) const {
  const Instruction& x = *Array(i);
  if (!IsInteger(x.type()) || x.shape.size() > 2 * kMaxRank)
    BadInput(op.location, "{} needs a list of integers as operand {}", op.name, i);
  const std::optional<Literal> known = translator.Known(x);
  if (!known)
    Unsupported(op.location,
                "{} is supported only where operand {} is a constant, or follows from sizes: here "
                "it depends on data",
                op.name, i);
  Dims values;
  for (int64_t k = 0; k < known->size(); ++k)
    values.push_back(static_cast<int64_t>(known->Get(k).bits));
  return values;
}

Site& Site::Sizing(size_t operand, size_t result) {
  ResultType(result);
  if (!result_shapes[result].HasUnboundedDims()) return *this;
  const Dims sizes = ConstantOperand(operand);
  if (std::ranges::any_of(sizes, [](int64_t size) { return size < 0; }))
    BadInput(op.location, "{} cannot give the sizes {}", op.name, ToString(sizes));
  RequireWithinLimits(sizes, op.location);
  result_shapes[result].dims = sizes;
  return *this;
}

Site& Site::KeepingOperands(size_t count) {
  operands.resize(std::min(count, operands.size()));
  return *this;
}

void Site::Promote(size_t operand, size_t argument, size_t region) {
  if (argument >= RegionAt(region).arguments.size()) return;
  const auto& [shape, quantization] = RegionAt(region).arguments[argument].type;
  Instruction* x = Array(operand);
  if (shape.is_array())
    operands[operand] = Requantized(b, x, QuantizationOf(operand), quantization.get(), shape.type);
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
  Instruction* x = b.Make(made, operands, std::move(made_attributes),
                          Shape::TupleUnlessSingle(result_shapes), called);
  RequireSized(*this, x->shape);
  return ResultsOf(x);
}

Operands Site::ResultsOf(Instruction* x) {
  return op.result_shapes.size() == 1 ? Operands{x} : b.Elements(x);
}

}  // namespace hlorun::stablehlo
