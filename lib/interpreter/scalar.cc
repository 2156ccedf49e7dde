#include "interpreter/scalar.h"

#include <bit>
#include <cmath>
#include <complex>
#include <numbers>

#include "interpreter/interpreter.h"
#include "ir/patterns.h"

namespace hlorun::interpreter {
namespace {

using Complex = std::complex<double>;

uint64_t IntegerPower(Type type, uint64_t base, uint64_t exponent) {
  if (IsSigned(type) && static_cast<int64_t>(exponent) < 0) {
    if (base == UINT64_MAX) return exponent % 2 == 0 ? 1 : base;
    return base == 1 ? 1 : 0;
  }
  uint64_t power = 1;
  for (; exponent > 0; exponent /= 2, base *= base) {
    if (exponent % 2 == 1) power *= base;
  }
  return power;
}

uint64_t ApplyToIntegers(Op op, Type type, uint64_t a, uint64_t b) {
  const int width = BitWidth(type);
  const bool is_signed = IsSigned(type);
  const auto sa = static_cast<int64_t>(a), sb = static_cast<int64_t>(b);
  const uint64_t own_bits = a & (UINT64_MAX >> (64 - width));
  const bool shifts_out = b >= static_cast<uint64_t>(width);
  switch (op) {
    case Op::kAbs: return is_signed && sa < 0 ? -a : a;
    case Op::kNegate: return -a;
    case Op::kSign: return is_signed && sa < 0 ? -1 : a != 0;
    case Op::kAdd: return a + b;
    case Op::kSubtract: return a - b;
    case Op::kMultiply: return a * b;
    case Op::kMulhi:
      return static_cast<uint64_t>(is_signed
                                       ? static_cast<__uint128_t>(__int128_t{sa} * sb >> width)
                                       : __uint128_t{a} * b >> width);
    case Op::kDivide:
      if (b == 0) return UINT64_MAX;
      return !is_signed ? a / b : sb == -1 ? -a : sa / sb;
    case Op::kRemainder:
      if (b == 0) return a;
      return !is_signed ? a % b : sb == -1 ? 0 : sa % sb;
    case Op::kMaximum: return is_signed ? std::max(sa, sb) : std::max(a, b);
    case Op::kMinimum: return is_signed ? std::min(sa, sb) : std::min(a, b);
    case Op::kPower: return IntegerPower(type, a, b);
    case Op::kNot: return type == Type::kPred ? a ^ 1 : ~a;
    case Op::kAnd: return a & b;
    case Op::kOr: return a | b;
    case Op::kXor: return a ^ b;
    case Op::kShiftLeft: return shifts_out ? 0 : a << b;
    case Op::kShiftRightLogical: return shifts_out ? 0 : own_bits >> b;
    case Op::kShiftRightArithmetic:
      return WrapInteger(IntegerType(width, true), a) >> (shifts_out ? 63 : b);
    case Op::kCountLeadingZeros: return width - std::bit_width(own_bits);
    case Op::kPopcnt: return std::popcount(own_bits);
    default: Bug("not an op on integers");
  }
}

[[gnu::always_inline]] inline double ApplyToFloats(Op op, double a, double b) {
  switch (op) {
    case Op::kAbs: return std::fabs(a);
    case Op::kNegate: return -a;
    case Op::kSign: return a > 0 ? 1 : a < 0 ? -1 : a;
    case Op::kAdd: return a + b;
    case Op::kSubtract: return a - b;
    case Op::kMultiply: return a * b;
    case Op::kDivide: return a / b;
    case Op::kRemainder: return std::fmod(a, b);
    case Op::kMaximum: return std::isnan(a) || a > b || (a == b && std::signbit(b)) ? a : b;
    case Op::kMinimum: return std::isnan(a) || a < b || (a == b && std::signbit(a)) ? a : b;
    case Op::kFloor: return std::floor(a);
    case Op::kCeil: return std::ceil(a);
    case Op::kRoundNearestAfz: return std::round(a);
    case Op::kRoundNearestEven: return std::rint(a);
    case Op::kIsFinite: return std::isfinite(a) ? 1 : 0;
    case Op::kSqrt: return std::sqrt(a);
    case Op::kRsqrt: return 1 / std::sqrt(a);
    case Op::kCbrt: return std::cbrt(a);
    case Op::kExponential: return std::exp(a);
    case Op::kExponentialMinusOne: return std::expm1(a);
    case Op::kExp2: return std::exp2(a);
    case Op::kLog: return std::log(a);
    case Op::kLogPlusOne: return std::log1p(a);
    case Op::kLog2: return std::log2(a);
    case Op::kLogistic: return a < 0 ? std::exp(a) / (1 + std::exp(a)) : 1 / (1 + std::exp(-a));
    case Op::kPower: return a == 1 || b == 0 ? 1 : std::pow(a, b);  // signaling NaNs too
    case Op::kErf: return std::erf(a);
    case Op::kSine: return std::sin(a);
    case Op::kCosine: return std::cos(a);
    case Op::kTan: return std::tan(a);
    case Op::kAsin: return std::asin(a);
    case Op::kAcos: return std::acos(a);
    case Op::kAtan2: return std::atan2(a, b);
    case Op::kSinh: return std::sinh(a);
    case Op::kCosh: return std::cosh(a);
    case Op::kTanh: return std::tanh(a);
    case Op::kAsinh: return std::asinh(a);
    case Op::kAcosh: return std::acosh(a);
    case Op::kAtanh: return std::atanh(a);
    default: Bug("not an op on floats");
  }
}

template <Op kOp>
void ApplyToF32s(const std::byte* a, const std::byte* b, std::byte* result, int64_t begin,
                 int64_t end) {
  for (int64_t i = begin; i < end; ++i)
    SetF32(result, i, ApplyToFloats(kOp, F32At(a, i), F32At(b, i)));
}

// Complex numbers are ordered by their real parts, then by their imaginary parts.
std::partial_ordering ComplexOrder(Complex a, Complex b) {
  return std::pair(a.real(), a.imag()) <=> std::pair(b.real(), b.imag());
}

Complex ComplexPower(Complex a, Complex b) {
  if (b == 0.0 || a == 1.0) return 1;
  if (b == 1.0) return a;
  if (a == 0.0 && b.real() > 0 && b.imag() == 0) return 0;
  return std::exp(b * std::log(a));
}

Complex ApplyToComplex(Op op, Type part, Complex a, Complex b) {
  const double x = a.real(), y = a.imag();
  const auto rounded = [&](double value) { return DecodeFloat(part, EncodeFloat(part, value)); };
  switch (op) {
    case Op::kAbs: return std::fabs(std::abs(a));  // of a NaN too
    case Op::kSign: return a == 0.0 ? a : a / std::abs(a);
    case Op::kAdd: return a + b;
    case Op::kSubtract: return a - b;
    case Op::kMultiply:
      return {rounded(x * b.real()) - rounded(y * b.imag()),
              rounded(x * b.imag()) + rounded(y * b.real())};
    case Op::kDivide: return a / b;
    case Op::kMaximum: return ComplexOrder(a, b) >= 0 ? a : b;
    case Op::kMinimum: return ComplexOrder(a, b) <= 0 ? a : b;
    case Op::kSqrt: return std::sqrt(a);
    case Op::kRsqrt: return 1.0 / std::sqrt(a);
    case Op::kCbrt: return ComplexPower(a, 1.0 / 3);
    case Op::kExponential: return std::exp(a);
    case Op::kExponentialMinusOne:
      if (!(std::fabs(x) <= 1)) return std::exp(a) - 1.0;
      return {std::expm1(x) * std::cos(y) - 2 * std::pow(std::sin(y / 2), 2),
              std::exp(x) * std::sin(y)};
    case Op::kExp2: return std::exp(a * std::numbers::ln2);
    case Op::kLog: return std::log(a);
    case Op::kLog2: return std::log(a) * std::numbers::log2e;
    case Op::kLogPlusOne:
      if (!(std::abs(a) < 0.5)) return std::log(a + 1.0);
      return {std::log1p(x * (2 + x) + y * y) / 2, std::atan2(y, 1 + x)};
    case Op::kLogistic: return 1.0 / (1.0 + std::exp(-a));
    case Op::kPower: return ComplexPower(a, b);
    case Op::kSine: return std::sin(a);
    case Op::kCosine: return std::cos(a);
    case Op::kTan: return std::tan(a);
    case Op::kAsin: return std::asin(a);
    case Op::kAcos: return std::acos(a);
    case Op::kAtan2: {
      const Complex angle = std::log((b + Complex(-y, x)) / std::sqrt(a * a + b * b));
      return {angle.imag(), -angle.real()};
    }
    case Op::kSinh: return std::sinh(a);
    case Op::kCosh: return std::cosh(a);
    case Op::kTanh: return std::tanh(a);
    case Op::kAsinh: return std::asinh(a);
    case Op::kAcosh: return std::acosh(a);
    case Op::kAtanh: return std::atanh(a);
    default: Bug("not an op on complex numbers");
  }
}

// A NaN keeps its payload. Where -0 has been given to the NaN, neither that nor 0 has a sign.
uint64_t ApplyToSignBit(Op op, const FloatFormat& format, uint64_t bits) {
  const uint64_t magnitude = bits & ~format.sign_bit();
  if (magnitude == 0 && format.specials == FloatFormat::Specials::kNanNegativeZero) return bits;
  return op == Op::kAbs ? magnitude : bits ^ format.sign_bit();
}

Scalar Arithmetic(Op op, Type type, Type result, Scalar a, Scalar b) {
  if ((op == Op::kNegate || op == Op::kAbs) && IsInexact(type) && result == type) {
    if (const FloatFormat& format = FormatOf(PartType(type)); format.has_sign())
      return {ApplyToSignBit(op, format, a.bits),
              IsComplex(type) ? ApplyToSignBit(op, format, a.imag_bits) : 0};
  }
  if (IsComplex(type)) {
    return MakeScalar(result,
                      ApplyToComplex(op, PartType(type), ToComplex(type, a), ToComplex(type, b)));
  }
  if (!IsFloat(type)) return IntegerScalar(type, ApplyToIntegers(op, type, a.bits, b.bits));
  const double value = ApplyToFloats(op, DecodeFloat(type, a.bits), DecodeFloat(type, b.bits));
  return result == type ? Scalar{EncodeFloat(type, value)} : MakeScalar(result, value);
}

// Orders floats as -NaN < -inf < ... < -0 < +0 < ... < +NaN.
int64_t TotalOrderKey(Type type, uint64_t bits) {
  const uint64_t sign = FormatOf(type).sign_bit();
  const auto magnitude = static_cast<int64_t>(bits & (sign - 1));
  if (bits == sign && std::isnan(DecodeFloat(type, bits))) return INT64_MIN;
  return (bits & sign) != 0 ? -magnitude - 1 : magnitude;
}

// The nearest double, made odd if that is inexact, so that a second rounding is as good as one.
double RoundToOdd(uint64_t magnitude) {
  const int dropped = std::max(0, static_cast<int>(std::bit_width(magnitude)) - 53);
  const uint64_t kept = magnitude >> dropped;
  return std::ldexp(static_cast<double>(kept | (kept << dropped != magnitude ? 1 : 0)), dropped);
}

Scalar FusedMultiplyAdd(Type type, const Scalar* operands) {
  const double a = ToDouble(type, operands[0]), b = ToDouble(type, operands[1]),
               c = ToDouble(type, operands[2]);
  double sum = std::fma(a, b, c);
  if (type != Type::kF64 && std::isfinite(sum)) {
    // The product is exact. If the sum is not, it is made odd, so that rounding it again is right.
    const double product = a * b;
    const double lost =
        std::fabs(product) >= std::fabs(c) ? c - (sum - product) : product - (sum - c);
    if (lost != 0 && std::bit_cast<uint64_t>(sum) % 2 == 0)
      sum = std::nextafter(sum, std::copysign(INFINITY, lost));
  }
  return {EncodeFloat(type, sum)};
}

Scalar Saturate(Type to, double value) {
  if (std::isnan(value)) return {};
  if (value <= static_cast<double>(MinInteger(to))) return IntegerScalar(to, MinInteger(to));
  if (value >= static_cast<double>(MaxInteger(to))) return {MaxInteger(to)};
  return {IsSigned(to) ? static_cast<int64_t>(value) : static_cast<uint64_t>(value)};
}

Scalar ReducePrecision(const ReducePrecisionAttrs& attrs, Type type, Scalar scalar) {
  const FloatFormat& format = FormatOf(type);
  double value = DecodeFloat(type, scalar.bits);
  if (!std::isfinite(value) || value == 0) return scalar;
  if (attrs.mantissa_bits < format.mantissa_bits) {
    const int exponent = std::max(std::ilogb(value), 1 - format.bias);
    const int step = exponent - static_cast<int>(attrs.mantissa_bits);
    const double steps = std::ldexp(value, -step);
    // With no mantissa bit left, a tie goes to the even exponent.
    const bool stays =
        std::fabs(steps) == 1.5 && attrs.mantissa_bits == 0 && (exponent + format.bias) % 2 == 0;
    value = std::ldexp(stays ? std::trunc(steps) : std::rint(steps), step);
  }
  if (attrs.exponent_bits < format.exponent_bits) {
    const int max_exponent = (1 << (attrs.exponent_bits - 1)) - 1;
    if (std::fabs(value) < std::ldexp(1, 1 - max_exponent)) value = std::copysign(0, value);
    if (std::fabs(value) >= std::ldexp(2, max_exponent)) value = std::copysign(INFINITY, value);
  }
  return {EncodeFloat(type, value)};
}

// Rounds the magnitude up when the random bits, as a fraction, are below the part that is lost.
Scalar StochasticConvert(const Instruction& x, Scalar scalar, Scalar random) {
  const Type type = x.operand(0)->type();
  const double value = DecodeFloat(type, scalar.bits);
  const double whole = std::trunc(std::fabs(value));
  if (!std::isfinite(value)) return Saturate(x.type(), value);
  const auto lost = static_cast<uint64_t>(std::ldexp(std::fabs(value) - whole, BitWidth(type)));
  return Saturate(x.type(), std::copysign(whole + (random.bits < lost ? 1 : 0), value));
}

Scalar BitcastConvert(Type from, Type to, Scalar value) {
  uint64_t bits = value.bits;
  if (from == to) return value;
  if (from == Type::kC64) bits |= value.imag_bits << 32;
  if (to == Type::kC64) return {bits & UINT32_MAX, bits >> 32};
  return IsFloat(to) ? Scalar{bits & (UINT64_MAX >> (64 - BitWidth(to)))} : IntegerScalar(to, bits);
}

}  // namespace

bool Compare(const CompareAttrs& attrs, Type type, Scalar a, Scalar b) {
  std::partial_ordering order = a.bits <=> b.bits;
  if (IsFloat(type) && attrs.ordering == Ordering::kTotal) {
    order = TotalOrderKey(type, a.bits) <=> TotalOrderKey(type, b.bits);
  } else if (IsFloat(type) && attrs.ordering == Ordering::kWeak) {
    const double x = ToDouble(type, a), y = ToDouble(type, b);
    order = std::isunordered(x, y) ? std::isnan(x) <=> std::isnan(y) : x <=> y;
  } else if (IsInexact(type)) {
    order = ComplexOrder(ToComplex(type, a), ToComplex(type, b));
  } else if (IsSigned(type)) {
    order = static_cast<int64_t>(a.bits) <=> static_cast<int64_t>(b.bits);
  }
  switch (attrs.direction) {
    case Direction::kEq: return order == 0;
    case Direction::kNe: return order != 0;
    case Direction::kLt: return order < 0;
    case Direction::kLe: return order <= 0;
    case Direction::kGt: return order > 0;
    default: return order >= 0;
  }
}

Scalar Convert(Type from, Type to, Scalar value) {
  if (from == to) return value;
  if (to == Type::kPred) return {ToComplex(from, value) != 0.0};
  if (IsInexact(from)) {
    return IsInexact(to) ? MakeScalar(to, ToComplex(from, value))
                         : Saturate(to, ToDouble(from, value));
  }
  if (!IsInexact(to)) return IntegerScalar(to, value.bits);
  if (PartType(to) == Type::kF64) return MakeScalar(to, ToDouble(from, value));
  const bool negative = IsSigned(from) && static_cast<int64_t>(value.bits) < 0;
  return MakeScalar(to, negative ? -RoundToOdd(-value.bits) : RoundToOdd(value.bits));
}

Scalar Apply(const Instruction& elementwise, const Scalar* operands) {
  const Type type = elementwise.operand(0)->type(), result = elementwise.type();
  const Scalar a = operands[0], b = elementwise.operand_count() > 1 ? operands[1] : a;
  switch (elementwise.op) {
    case Op::kSelect: return a.bits != 0 ? b : operands[2];
    case Op::kClamp:
      return Arithmetic(Op::kMinimum, type, type, Arithmetic(Op::kMaximum, type, type, a, b),
                        operands[2]);
    case Op::kFma: return FusedMultiplyAdd(type, operands);
    case Op::kCompare: return {Compare(elementwise.attrs<CompareAttrs>(), type, a, b)};
    case Op::kComplex: return {a.bits, b.bits};
    case Op::kReal: return {a.bits};
    case Op::kImag: return IsComplex(type) ? Scalar{a.imag_bits} : MakeScalar(result, 0);
    case Op::kConvert: return Convert(type, result, a);
    case Op::kBitcastConvert: return BitcastConvert(type, result, a);
    case Op::kReducePrecision:
      return ReducePrecision(elementwise.attrs<ReducePrecisionAttrs>(), type, a);
    case Op::kStochasticConvert: return StochasticConvert(elementwise, a, b);
    default: return Arithmetic(elementwise.op, type, result, a, b);
  }
}

F32Loop F32LoopOf(Op op) {
  switch (op) {
    case Op::kAdd: return ApplyToF32s<Op::kAdd>;
    case Op::kSubtract: return ApplyToF32s<Op::kSubtract>;
    case Op::kMultiply: return ApplyToF32s<Op::kMultiply>;
    case Op::kDivide: return ApplyToF32s<Op::kDivide>;
    case Op::kMaximum: return ApplyToF32s<Op::kMaximum>;
    default: return nullptr;
  }
}

ScalarFunction::ScalarFunction(const Computation& computation)
    : computation_(computation),
      is_elementwise_(IsScalarComputation(computation)),
      values_(computation.size()) {}

std::span<const Scalar> ScalarFunction::operator()(std::span<const Scalar> arguments) {
  results_.clear();
  if (!is_elementwise_) {
    std::vector<Literal> literals;
    for (const Instruction* parameter : computation_.parameters()) {
      literals.push_back(Literal::Filled(parameter->shape, arguments[literals.size()]));
    }
    HostState none;
    for (const Literal& leaf : Interpret(computation_, literals, none).Leaves()) {
      results_.push_back(leaf.Get(0));
    }
    return results_;
  }
  for (const Instruction* x : computation_.instructions()) {
    if (x->Is(Op::kParameter)) {
      values_[x->id] = arguments[x->parameter_number()];
    } else if (x->Is(Op::kConstant)) {
      values_[x->id] = x->literal().Get(0);
    } else if (!x->Is(Op::kTuple)) {
      std::array<Scalar, 3> operands;
      for (int64_t i = 0; i < x->operand_count(); ++i) operands[i] = values_[x->operand(i)->id];
      values_[x->id] = Apply(*x, operands.data());
    }
  }
  const Instruction& root = *computation_.root;
  if (!root.Is(Op::kTuple)) return {&values_[root.id], 1};
  for (const Instruction* element : root.operands) results_.push_back(values_[element->id]);
  return results_;
}

}  // namespace hlorun::interpreter
