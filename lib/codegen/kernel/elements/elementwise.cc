// The elementwise ops, with XLA's answers wherever the machine's would be undefined.
#include <cmath>

#include "codegen/kernel/elements/element.h"
#include "codegen/kernel/elements/math.h"

namespace hlorun::codegen {
namespace {

Expr Unsigned(Expr x) { return Bitcast(x, IntegerRep(BitWidth(x->rep), false)); }
Expr Signed(Expr x) { return Bitcast(x, IntegerRep(BitWidth(x->rep), true)); }

Expr Divide(Code code, Expr a, Expr b) {
  const Expr by_zero = Equal(b, 0),
             by_minus_one = IsSigned(b->rep) ? Equal(b, -1) : b->pool->Bool(false);
  const Expr result = Make(code, {a, Select(by_zero | by_minus_one, Like(b, 1), b)});
  if (code == Code::kRemainder) return Select(by_zero, a, result);
  return Select(by_zero, Like(a, -1), Select(by_minus_one, -a, result));
}

Expr IntegerPower(int width, Expr base, Expr exponent) {
  Expr power = Like(base, 1), square = base;
  for (int bit = 0; bit < width; ++bit, square = square * square) {
    power = Select(Equal((exponent >> bit) & 1, 0), power, power * square);
  }
  if (!IsSigned(base->rep)) return power;
  return Select((exponent >= 0) | Equal(base, 1) | Equal(base, -1), power, 0);
}

Expr OnIntegers(Op op, Type type, Expr a, Expr b) {
  const int width = BitWidth(type), unused = BitWidth(a->rep) - width;
  const Expr at_top = unused > 0 ? a << unused : a, own_bits = Unsigned(at_top) >> unused;
  const Expr shift = Min(Unsigned(b), width - 1), shifts_out = Unsigned(b) >= width;
  switch (op) {
    case Op::kAbs: return IsSigned(type) ? Max(a, -a) : a;
    case Op::kNegate: return -a;
    case Op::kSign: return IsSigned(type) ? Clamp(a, -1, 1) : Min(a, 1);
    case Op::kAdd: return a + b;
    case Op::kSubtract: return a - b;
    case Op::kMultiply: return a * b;
    case Op::kMulhi: return Make(Code::kMultiplyHigh, {at_top, b});
    case Op::kDivide: return Divide(Code::kDivide, a, b);
    case Op::kRemainder: return Divide(Code::kRemainder, a, b);
    case Op::kMaximum: return Max(a, b);
    case Op::kMinimum: return Min(a, b);
    case Op::kPower: return IntegerPower(width, a, b);
    case Op::kNot: return ~a;
    case Op::kAnd: return a & b;
    case Op::kOr: return a | b;
    case Op::kXor: return a ^ b;
    case Op::kShiftLeft: return Select(~shifts_out, own_bits << shift, 0);
    case Op::kShiftRightLogical: return Select(~shifts_out, own_bits >> shift, 0);
    case Op::kShiftRightArithmetic: return Signed(at_top) >> unused >> Signed(shift);
    case Op::kCountLeadingZeros: return Make(Code::kLeadingZeros, {own_bits}) - unused;
    case Op::kPopcnt: return Make(Code::kPopcount, {own_bits});
    default: Bug("not an op on integers");
  }
}

Expr OnPredicates(Op op, Expr a, Expr b) {
  if (op == Op::kNot) return ~a;
  if (op == Op::kXor) return a ^ b;
  return op == Op::kAnd || op == Op::kMultiply || op == Op::kMinimum ? a & b : a | b;
}

Expr OnFloats(Op op, Expr a, Expr b) {
  switch (op) {
    case Op::kAbs: return Abs(a);
    case Op::kNegate: return -a;
    case Op::kSign: return Select(Abs(a) > 0, CopySign(Like(a, 1), a), a);
    case Op::kAdd: return a + b;
    case Op::kSubtract: return a - b;
    case Op::kMultiply: return a * b;
    case Op::kDivide: return a / b;
    case Op::kRemainder: return Call("fmod", {a, b});
    case Op::kMaximum: return Max(a, b);
    case Op::kMinimum: return Min(a, b);
    case Op::kFloor: return Make(Code::kFloor, {a});
    case Op::kCeil: return Make(Code::kCeil, {a});
    case Op::kRoundNearestAfz: return Make(Code::kRound, {a});
    case Op::kRoundNearestEven: return Make(Code::kRoundEven, {a});
    default: return RealFunction(op, a, b);
  }
}

// On the bits, since rounding a NaN would not keep them. Where -0 has been given to the NaN,
// neither that nor 0 has a sign.
Element OnNarrowSignBit(Op op, const Element& a) {
  const FloatFormat& format = FormatOf(a.type);
  const Expr magnitude = a.bits & (format.sign_bit() - 1);
  const Expr bits = op == Op::kAbs ? magnitude : a.bits ^ format.sign_bit();
  const bool has_unsigned_zero = format.specials == FloatFormat::Specials::kNanNegativeZero;
  return FromStored(a.type, {has_unsigned_zero ? Select(Equal(magnitude, 0), a.bits, bits) : bits});
}

Element OnComplex(Op op, const Element& a, const Element& b) {
  if (op == Op::kMaximum || op == Op::kMinimum) {
    return Select(Compare({op == Op::kMaximum ? Direction::kGe : Direction::kLe}, a, b), a, b);
  }
  const auto [re, im] = ComplexFunction(op, {a.value, a.imag}, {b.value, b.imag});
  return op == Op::kAbs ? Element{PartType(a.type), Abs(re)} : Element{a.type, re, im};
}

Element FusedMultiplyAdd(const Element& a, const Element& b, const Element& c) {
  if (!IsNarrowFloat(a.type))
    return {a.type, Make(Code::kFusedMultiplyAdd, {a.value, b.value, c.value})};
  // In f64 the product is exact, and Knuth's two-sum gives the error of the sum. An inexact sum is
  // made odd, so that the rounding to the narrow type is the only one that counts.
  const Expr product = Convert(a.value, Rep::kF64) * Convert(b.value, Rep::kF64);
  const Expr addend = Convert(c.value, Rep::kF64), sum = product + addend, taken = sum - product;
  const Expr error = (product - (sum - taken)) + (addend - taken);
  const Expr bits = Unsigned(sum);
  const Expr odd = Select((error < 0) ^ (sum < 0), bits - 1, bits) | 1;
  return Convert(Element{Type::kF64, Select(Abs(error) > 0, Bitcast(odd, Rep::kF64), sum)}, a.type);
}

// Orders as the weak order of floats does.
Expr WeakOrderingKey(const Element& x) {
  const Expr key = OrderingKey(x);
  const auto past_infinity = static_cast<int64_t>(FormatOf(x.type).max_finite_bits() + 2);
  return Select(IsNan(x.value), Like(key, past_infinity), Select(~Equal(x.value, 0), key, 0));
}

Element ReducePrecision(const ReducePrecisionAttrs& attrs, const Element& x) {
  const FloatFormat& format = FormatOf(x.type);
  Expr value = x.value;
  if (attrs.mantissa_bits < format.mantissa_bits) {
    const FloatFormat& held = FormatOf(x.type == Type::kF64 ? Type::kF64 : Type::kF32);
    const int64_t dropped = held.mantissa_bits - attrs.mantissa_bits, step = int64_t{1} << dropped;
    // Scaled so that the type's denormals and exponent bits are those of the type that holds it.
    const Expr bits = Unsigned(value * std::ldexp(1, format.bias - held.bias));
    const Expr rounded = (bits + (step / 2 - 1) + ((bits >> dropped) & 1)) & -step;
    value = Bitcast(rounded, value->rep) * std::ldexp(1, held.bias - format.bias);
  }
  if (attrs.exponent_bits < format.exponent_bits) {
    const int max_exponent = (1 << (attrs.exponent_bits - 1)) - 1;
    value = Select(Abs(value) < std::ldexp(1, 1 - max_exponent), CopySign(Like(value, 0), value),
                   value);
    value = Select(Abs(value) >= std::ldexp(2, max_exponent),
                   CopySign(Like(value, INFINITY), value), value);
  }
  return Select(IsNan(x.value), x, FromValues(x.type, {value}));
}

Element StochasticConvert(const Element& x, const Element& random, Type type) {
  const Expr value = Convert(x.value, Rep::kF64), whole = Make(Code::kFloor, {Abs(value)});
  const Expr lost =
      Convert(Element{Type::kF64, (Abs(value) - whole) * std::ldexp(1, BitWidth(x.type))},
              Type::kU64)
          .value;
  const Expr size = Select(Convert(random.value, Rep::kU64) < lost, whole + 1, whole);
  return Convert(Element{Type::kF64, CopySign(size, value)}, type);
}

}  // namespace

Element Arithmetic(Op op, const Element& a, const Element& b) {
  if (IsComplex(a.type)) return OnComplex(op, a, b);
  if (a.type == Type::kPred) return {a.type, OnPredicates(op, a.value, b.value)};
  // This type has no zero, so a result that underflows in f32 must not become one.
  if (a.type == Type::kF8E8M0FNU)
    return Convert(Arithmetic(op, Convert(a, Type::kF64), Convert(b, Type::kF64)), a.type);
  if ((op == Op::kNegate || op == Op::kAbs) && IsNarrowFloat(a.type) && FormatOf(a.type).has_sign())
    return OnNarrowSignBit(op, a);
  if (IsFloat(a.type)) return FromValues(a.type, {OnFloats(op, a.value, b.value)});
  return FromValues(a.type, {Bitcast(OnIntegers(op, a.type, a.value, b.value), a.value->rep)});
}

// -NaN < -inf < ... < -0 < +0 < ... < +NaN
Expr OrderingKey(const Element& x) {
  if (!IsFloat(x.type)) return x.type == Type::kPred ? StoredParts(x)[0] : x.value;
  const FloatFormat& format = FormatOf(x.type);
  const Expr bits = Signed(x.bits ? Convert(x.bits, Rep::kU16) : x.value);
  const Expr magnitude = bits & (format.sign_bit() - 1);
  const Expr key = Select(Equal(magnitude, bits), bits, ~magnitude);
  if (format.specials != FloatFormat::Specials::kNanNegativeZero) return key;
  return Select(IsNan(x.value), Like(key, INT16_MIN), key);
}

Expr Compare(const CompareAttrs& attrs, const Element& a, const Element& b) {
  // Masks are slow to narrow into bytes.
  if (a.type == Type::kPred && attrs.direction == Direction::kEq) return ~(a.value ^ b.value);
  const auto key = [&](const Element& side) {
    if (IsFloat(side.type) && attrs.ordering == Ordering::kWeak) return WeakOrderingKey(side);
    const bool is_total = IsFloat(side.type) && attrs.ordering == Ordering::kTotal;
    return is_total || !IsInexact(side.type) ? OrderingKey(side) : side.value;
  };
  const Expr x = key(a), y = key(b);
  switch (attrs.direction) {
    case Direction::kEq: return a.imag ? Equal(x, y) & Equal(a.imag, b.imag) : Equal(x, y);
    case Direction::kNe: return ~Compare({Direction::kEq, attrs.ordering}, a, b);
    case Direction::kLt: return a.imag ? Select(Equal(x, y), a.imag < b.imag, x < y) : x < y;
    case Direction::kLe: return a.imag ? Select(Equal(x, y), a.imag <= b.imag, x < y) : x <= y;
    case Direction::kGt: return Compare({Direction::kLt, attrs.ordering}, b, a);
    default: return Compare({Direction::kLe, attrs.ordering}, b, a);
  }
}

Element ApplyElementwise(const Instruction& x, std::span<const Element> operands) {
  const Element &a = operands.front(), &b = operands.back();
  switch (x.op) {
    case Op::kSelect: return Select(a.value, operands[1], b);
    case Op::kClamp: return Arithmetic(Op::kMinimum, Arithmetic(Op::kMaximum, a, operands[1]), b);
    case Op::kFma: return FusedMultiplyAdd(a, operands[1], b);
    case Op::kCompare: return {x.type(), Compare(x.attrs<CompareAttrs>(), a, b)};
    case Op::kIsFinite: return {x.type(), Abs(a.value) < INFINITY};
    case Op::kComplex: return {x.type(), a.value, b.value};
    case Op::kReal: return a.imag ? Element{x.type(), a.value} : a;
    case Op::kImag: return FromValues(x.type(), {a.imag ? a.imag : Like(a.value, 0)});
    case Op::kConvert: return Convert(a, x.type());
    case Op::kBitcastConvert: return BitcastConvert(a, x.type());
    case Op::kReducePrecision: return ReducePrecision(x.attrs<ReducePrecisionAttrs>(), a);
    case Op::kStochasticConvert: return StochasticConvert(a, b, x.type());
    default: return Arithmetic(x.op, a, b);
  }
}

}  // namespace hlorun::codegen
