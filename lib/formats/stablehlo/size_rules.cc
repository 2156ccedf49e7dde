// The rules of the ops that front ends compute sizes with, from MLIR's other dialects. A scalar is
// an array of no dimensions here, and a constraint on sizes is left to the op that relies on it.
#include "formats/reading/growth_guard.h"
#include "formats/stablehlo/rules.h"

namespace hlorun::stablehlo {
namespace {

using Value = Instruction*;

Value List(Builder& b, const Dims& numbers, Type type) {
  Literal list(Shape(Type::kS64, {std::ssize(numbers)}));
  std::ranges::copy(numbers, reinterpret_cast<int64_t*>(list.data()));
  return b.Convert(b.Constant(list), type);
}

Operands Size(Site& s, int64_t size, Type type = Type::kS64) {
  return {s.b.Splat(Shape(type), static_cast<double>(size))};
}

Operands SizeAlong(Site& s, const Dims& d, Type type) {
  if (d.size() != 1 || d[0] < 0 || d[0] >= s.Array(0)->rank())
    BadInput(s.op.location, "{} has no dimension {}", ToString(s.Array(0)->shape), ToString(d));
  if (s.Array(0)->shape.IsBounded(d[0])) return s.Make(Op::kGetDimensionSize, DimsAttrs{d});
  return Size(s, s.Array(0)->dims()[d[0]], type);
}

Operands Constant(Site& s) {
  const Attribute value = s.op.keywords.empty() ? s.attributes.Need({"value"}) : s.op.keywords[0];
  Scanner scanner = value.Open();
  if (scanner.Peek() == 'd') return RuleFor("stablehlo", "constant", s.op.location)(s);
  const Type type = s.result_shapes.empty() ? Type::kPred : s.ResultType();
  return {s.b.Splat(Shape(type), ParseElement(scanner, type))};
}

template <Op kOp>
Operands Binary(Site& s) {
  return {s.b.Binary(kOp, s.Array(0), s.Array(1))};
}

// MLIR's integers have no sign until an op gives them one, and a signed i1 is 0 or -1.
Value AsSigned(Builder& b, Value x) {
  return x->type() == Type::kPred ? b.Unary(Op::kNegate, b.Convert(x, Type::kS8)) : x;
}

Operands Converted(Site& s) {
  Value x = AsSigned(s.b, s.Array(0));
  if (s.ResultType() == Type::kPred && IsInteger(x->type()))
    x = s.b.Binary(Op::kAnd, x, s.b.Like(x, 1));
  return {s.b.Convert(x, s.ResultType())};
}

Operands Witness(Site& s) { return Size(s, 1, Type::kPred); }

Operands Compare(Site& s) {
  constexpr auto kPredicates =
      Spelled("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge");
  const auto number = static_cast<size_t>(s.attributes.Integer({"predicate"}));
  const std::string_view predicate = s.op.keywords.empty()
                                         ? kPredicates[std::min(number, kPredicates.size() - 1)]
                                         : s.op.keywords[0].Keyword();
  const std::optional<Direction> direction =
      SpelledAs<Direction>(predicate.substr(predicate.size() == 3 ? 1 : 0));
  if (!direction) BadInput(s.op.location, "cmpi has the unknown predicate '{}'", predicate);
  const auto operand = [&](size_t i) {
    Value x = AsSigned(s.b, s.Array(i));
    return predicate[0] == 'u' && IsInteger(x->type())
               ? s.b.Convert(x, IntegerType(BitWidth(x->type()), false))
               : x;
  };
  Value left = operand(0);
  return {s.b.Compare(*direction, left, operand(1))};
}

Operands FromElements(Site& s) {
  for (size_t i = 0; i < s.operands.size(); ++i) s.operands[i] = s.b.Reshape(s.Array(i), {1});
  return {s.operands.empty() ? s.b.Zeros(s.Result())
                             : s.b.Reshape(s.b.Concatenate(s.operands, 0), s.Result().dims)};
}

Operands Extract(Site& s) {
  return {s.b.Reshape(
      s.b.Make(Op::kDynamicSlice, s.operands, DynamicSliceAttrs{Dims(s.Array(0)->rank(), 1)}), {})};
}

Operands BroadcastShapes(Site& s) {
  Dims sizes;
  for (size_t i = 0; i < s.operands.size(); ++i)
    sizes = BroadcastTogether(sizes, s.ConstantOperand(i));
  return {List(s.b, sizes, Type::kS64)};
}

Operands ElementCount(Site& s) {
  const Dims sizes = s.ConstantOperand(0);
  RequireWithinLimits(sizes, s.op.location);
  return Size(
      s, std::ranges::all_of(sizes, [](int64_t size) { return size >= 0; }) ? Product(sizes) : 0);
}

}  // namespace

Dims BroadcastTogether(Dims sizes, Dims others) {
  if (sizes.size() < others.size()) std::swap(sizes, others);
  for (auto size = sizes.end() - std::ssize(others); const int64_t other : others) {
    if (*size == 1) *size = other;
    ++size;
  }
  return sizes;
}

std::span<const NamedRule> SizeRules() {
  static constexpr auto kRules = std::to_array<NamedRule>({
      {"get_dimension_size",
       [](Site& s) {
         return SizeAlong(s, s.attributes.Need({"dimension", "dim"}).Integers(), Type::kS32);
       }},
      {"arith.constant", Constant},
      {"arith.addi", Binary<Op::kAdd>},
      {"arith.subi", Binary<Op::kSubtract>},
      {"arith.muli", Binary<Op::kMultiply>},
      {"arith.divsi", Binary<Op::kDivide>},
      {"arith.remsi", Binary<Op::kRemainder>},
      {"arith.maxsi", Binary<Op::kMaximum>},
      {"arith.minsi", Binary<Op::kMinimum>},
      {"arith.andi", Binary<Op::kAnd>},
      {"arith.ori", Binary<Op::kOr>},
      {"arith.cmpi", Compare},
      {"arith.select",
       [](Site& s) { return Operands{s.b.Select(s.Array(0), s.Array(1), s.Array(2))}; }},
      {"arith.index_cast", Converted},
      {"arith.extsi", Converted},
      {"arith.trunci", Converted},
      {"arith.sitofp", Converted},
      {"arith.extf", Converted},
      {"arith.truncf", Converted},
      {"tensor.cast", Unchanged},
      {"tensor.dim", [](Site& s) { return SizeAlong(s, s.ConstantOperand(1), Type::kS64); }},
      {"tensor.extract", Extract},
      {"tensor.from_elements", FromElements},
      {"shape.shape_of",
       [](Site& s) { return Operands{List(s.b, s.Array(0)->dims(), Type::kS64)}; }},
      {"shape.const_shape",
       [](Site& s) {
         return Operands{List(s.b, s.attributes.Integers({"shape", "value"}), Type::kS64)};
       }},
      {"shape.dim", [](Site& s) { return SizeAlong(s, s.ConstantOperand(1), Type::kS64); }},
      {"shape.get_extent", Extract},
      {"shape.num_elements", ElementCount},
      {"shape.broadcast", BroadcastShapes},
      {"shape.to_extent_tensor", Unchanged},
      {"shape.cstr_broadcastable", Witness},
      {"shape.cstr_eq", Witness},
      {"shape.assuming_all", Witness},
      {"shape.assuming", [](Site& s) { return s.translator.Inline(s.RegionAt(0), s.frame, {}); }},
      {"unrealized_conversion_cast", Unchanged},
  });
  return kRules;
}

}  // namespace hlorun::stablehlo
