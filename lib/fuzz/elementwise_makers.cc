#include "fuzz/scope.h"

namespace hlorun::fuzz {
namespace {

// 0/0 is a NaN of either sign, which a format with no NaN would show.
bool IsExact(Op op, Type type) {
  if (IsComplex(type) && (op == Op::kDivide || op == Op::kAbs || op == Op::kSign)) return false;
  if (IsFloat(type) && FormatOf(type).specials == FloatFormat::Specials::kFiniteOnly &&
      Has(op, kCostly))
    return false;
  return !IsInexact(type) || !Has(op, kApproximate);
}

// One of those with no attributes that take one or two operands of `type`.
std::optional<Op> ChooseOp(Dice& dice, Type type, bool is_exact) {
  std::vector<Op> ops;
  for (auto op = Op::kAbs; op <= Op::kAtanh; op = static_cast<Op>(static_cast<int>(op) + 1)) {
    if (op == Op::kCompare || Info(op).operand_count > 2 || !TakesType(op, type) ||
        IsExact(op, type) != is_exact)
      continue;
    if (op == Op::kComplex && IsNarrowFloat(type)) continue;
    const bool is_rare = op == Op::kMulhi || op == Op::kExp2 || op == Op::kLog2 ||
                         op >= Op::kAsin || (op == Op::kPower && is_exact) ||
                         (IsUnsigned(type) && (op == Op::kAbs || op == Op::kSign));
    if (dice.is_portable() &&
        (is_rare ||
         (IsComplex(type) && (op == Op::kMaximum || op == Op::kMinimum || op == Op::kCbrt))))
      continue;
    ops.push_back(op);
  }
  return ops.empty() ? std::nullopt : std::optional(dice.Of(ops));
}

Value Arithmetic(Scope& s) {
  Value x = s.Any();
  if (IsFloat(x->type()) && !s.dice.is_portable() && s.dice.OneIn(12))
    return s.b.Make(Op::kFma, {x, s.Shaped(x->shape), s.Shaped(x->shape)});
  const Op op = ChooseOp(s.dice, x->type(), true).value();
  return Info(op).operand_count == 1 ? s.b.Unary(op, x) : s.b.Binary(op, x, s.Shaped(x->shape));
}

Value Comparison(Scope& s) {
  Value x = s.Any(IsOrdered), y = s.Shaped(x->shape);
  const auto direction = static_cast<Direction>(s.dice.Below(6));
  if (!IsFloat(x->type()) || s.dice.OneIn(2)) return s.b.Compare(direction, x, y);
  if (!s.dice.is_portable() && s.dice.OneIn(3))
    return s.b.Compare(direction, x, y, Ordering::kWeak);
  x = s.WithoutNan(x);
  return s.b.Compare(direction, x, s.WithoutNan(y), Ordering::kTotal);
}

Value Selection(Scope& s) {
  Value x = s.Any(), condition = s.Shaped(Type::kPred, s.dice.OneIn(5) ? Dims() : x->dims());
  return s.b.Make(Op::kSelect, {condition, x, s.Shaped(x->shape)});
}

Value Clamping(Scope& s) {
  Value x = s.Any(IsOrdered);
  const Dims dims = s.dice.OneIn(2) ? Dims() : x->dims();
  return s.b.Make(Op::kClamp, {s.Shaped(x->type(), dims), x, s.Shaped(x->type(), dims)});
}

Value Conversion(Scope& s) {
  Value x = s.Any();
  return s.Convert(x, s.dice.AnyType());
}

Value BitConversion(Scope& s) {
  const auto has_plain_bits = [](Type type) {
    return type != Type::kPred && !IsComplex(type) && BitWidth(type) % 3 != 0;
  };
  Value x = s.WithoutNan(s.Any(has_plain_bits));
  const Type type = s.dice.AnyType();
  const int ratio = BitWidth(type) / BitWidth(x->type());
  if (!has_plain_bits(type) || (ratio > 1 && (x->rank() == 0 || x->dims().back() != ratio)))
    return nullptr;
  return s.dice.is_portable() && IsFloat(type) ? nullptr : s.b.BitcastConvert(x, type);
}

Value PrecisionReduction(Scope& s) {
  Value x = s.Any(IsFloat);
  return s.b.Make(
      Op::kReducePrecision, {x},
      ReducePrecisionAttrs{s.dice.Between(1, 12), s.dice.Between(0, s.dice.OneIn(2) ? 4 : 30)});
}

Value StochasticConversion(Scope& s) {
  if (s.dice.is_portable()) return nullptr;
  Value x = s.Any([](Type type) { return type >= Type::kF16 && type <= Type::kF64; });
  return s.b.Make(Op::kStochasticConvert,
                  {x, s.Shaped(IntegerType(BitWidth(x->type()), false), x->dims())}, NoAttrs(),
                  Shape(s.dice.Of({Type::kS8, Type::kS32, Type::kS64}), x->dims()));
}

Value Mapping(Scope& s) {
  Value x = s.Any(IsOrdered), y = s.Shaped(x->shape);
  return s.b.Make(Op::kMap, {x, y}, OptionalDimsAttrs{Sequence(x->rank())}, {},
                  {MakeCombiner(s, x->type(), true)});
}

Value Iota(Scope& s) {
  Value like = s.Any([](Type type) { return type != Type::kPred; }, 1);
  return s.b.Iota(Shape(like->type(), like->dims()), s.dice.Below(like->rank()));
}

}  // namespace

std::span<const Maker> ElementwiseMakers() {
  static constexpr auto kMakers = std::to_array<Maker>(
      {Arithmetic, Arithmetic, Arithmetic, Arithmetic, Arithmetic, Arithmetic, Arithmetic,
       Comparison, Selection, Clamping, Conversion, Conversion, BitConversion, PrecisionReduction,
       StochasticConversion, Mapping, Iota});
  return kMakers;
}

Value MakeApproximate(Scope& s) {
  Value x = s.Any([](Type type) { return IsInexact(type) && BitWidth(type) >= 16; });
  // At a complex function's poles and cuts, the answer is whatever each library makes it.
  const auto tame = [&](Value y) {
    return IsComplex(y->type())
               ? s.b.Add(s.Summable(y), s.b.Splat(y->shape, std::complex(0.3, 0.4)))
               : y;
  };
  const Op op = ChooseOp(s.dice, x->type(), false).value();
  x = tame(x);
  if (Info(op).operand_count == 1) return s.b.Unary(op, x);
  if (IsComplex(x->type()) && op == Op::kAtan2) return s.b.Binary(op, x, s.b.Like(x, 7));
  return s.b.Binary(op, x, tame(s.Shaped(x->shape)));
}

Computation* MakeCombiner(Scope& s, Type type, bool may_be_ordered) {
  if (may_be_ordered && !s.dice.is_portable() && s.dice.OneIn(3) && type != Type::kPred) {
    return s.b.Subcomputation("ordered", {Shape(type), Shape(type)},
                              [&](Builder& b, const Operands& p) {
                                return s.dice.OneIn(2) ? p[1] : b.Subtract(p[1], p[0]);
                              });
  }
  if (IsComplex(type)) return s.b.Combiner(Op::kAdd, type);
  if (IsFloat(type))
    return s.b.Combiner(s.dice.Of({Op::kAdd, Op::kAdd, Op::kMaximum, Op::kMinimum}), type);
  if (type == Type::kPred) return s.b.Combiner(s.dice.Of({Op::kAnd, Op::kOr, Op::kXor}), type);
  return s.b.Combiner(s.dice.Of({Op::kAdd, Op::kAdd, Op::kMultiply, Op::kMaximum, Op::kMinimum,
                                 Op::kXor, Op::kAnd}),
                      type);
}

}  // namespace hlorun::fuzz
