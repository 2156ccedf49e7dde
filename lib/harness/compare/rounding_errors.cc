#include "harness/compare/rounding_errors.h"

#include <cmath>

namespace hlorun {
namespace {

using Value = Instruction*;

double StepOf(Type type) { return std::ldexp(1, -FormatOf(PartType(type)).mantissa_bits); }

// How far a good library's result may be off. A division may go by a reciprocal.
double StepsOf(const Instruction& x) {
  // The rational form that XLA takes from Cephes loses digits towards the ends of its range.
  if (x.Is(Op::kLogPlusOne)) return PartType(x.type()) == Type::kF64 ? 24 : 4;
  if (x.Has(kMath)) return 3;
  return x.Has(kCostly) || IsComplex(x.type()) ? 1.5 : 0.75;
}

Value BitsOf(Builder& b, Value x) {
  return b.BitcastConvert(x, IntegerType(BitWidth(x->type()), false));
}

}  // namespace

Value RoundingErrors::OnShiftedGrid(Value x, Type half) const {
  const FloatFormat& format = FormatOf(half);
  if (half != Type::kF16) return OnGrid(x, format.mantissa_bits, false);
  // An f16 denormal has the steps of the numbers just above it.
  Value least = b_.Like(x, std::ldexp(1, 1 - format.bias));
  Value lift = b_.Select(b_.Compare(Direction::kLt, SizeOf(x), least),
                         b_.Multiply(b_.Unary(Op::kSign, x), least), b_.Like(x, 0));
  return b_.Subtract(OnGrid(b_.Add(x, lift), format.mantissa_bits, false), lift);
}

Value RoundingErrors::OfFactor(Value x, int mantissa_bits) const {
  if (!IsComplex(x->type())) return OnGrid(x, mantissa_bits, true);
  return b_.Binary(Op::kComplex, OfFactor(b_.Unary(Op::kReal, x), mantissa_bits),
                   OfFactor(b_.Unary(Op::kImag, x), mantissa_bits));
}

Value RoundingErrors::OfRoundedConstant(Value x, Type half) const {
  Value unit = b_.Convert(b_.BitcastConvert(draw_, Type::kS32), x->type());
  Value error = b_.Multiply(b_.Multiply(unit, b_.Convert(noise_scale_, x->type())),
                            b_.Like(unit, 0x1p-32 * StepOf(half)));
  return b_.Select(HasFewDigits(x, FormatOf(half).mantissa_bits), x,
                   b_.Multiply(x, b_.Add(error, b_.Like(error, 1))));
}

Value RoundingErrors::OnGrid(Value x, int mantissa_bits, bool may_truncate) const {
  const double steps = std::ldexp(1, FormatOf(Type::kF32).mantissa_bits - mantissa_bits);
  Value width = b_.Binary(Op::kMaximum, b_.Multiply(noise_scale_, b_.Like(noise_scale_, steps)),
                          b_.Like(noise_scale_, 1));
  Value shift =
      b_.Binary(Op::kRemainder, b_.Binary(Op::kShiftRightLogical, draw_, b_.Like(draw_, 8)), width);
  Value half = b_.Divide(width, b_.Like(width, 2));
  if (may_truncate)
    half = b_.Multiply(half, b_.Binary(Op::kAnd, b_.Unary(Op::kNot, draw_), b_.Like(draw_, 1)));
  Value raised = b_.Add(BitsOf(b_, x), b_.Add(shift, half));
  Value rounded = b_.Subtract(b_.Binary(Op::kAnd, raised, b_.Unary(Op::kNegate, width)), shift);
  // Next to zero, the bits would wrap.
  Value is_tiny =
      b_.Compare(Direction::kLt, SizeOf(x), b_.Like(x, std::numeric_limits<float>::min()));
  return b_.Select(b_.Binary(Op::kOr, HasFewDigits(x, mantissa_bits), is_tiny), x,
                   b_.BitcastConvert(rounded, Type::kF32));
}

Value RoundingErrors::HasFewDigits(Value x, int mantissa_bits) const {
  Value bits = BitsOf(b_, x);
  const double rest = std::ldexp(1, FormatOf(x->type()).mantissa_bits - mantissa_bits) - 1;
  return b_.Compare(Direction::kEq, b_.Binary(Op::kAnd, bits, b_.Like(bits, rest)),
                    b_.Like(bits, 0));
}

Value RoundingErrors::IsExact(Value result) const {
  const auto equal = [&](Value x, Value y) { return b_.Compare(Direction::kEq, x, y); };
  if (result->Is(Op::kAdd) || result->Is(Op::kSubtract)) {
    Value x = result->operand(0), y = result->operand(1);
    if (result->Is(Op::kSubtract)) y = b_.Unary(Op::kNegate, y);
    return b_.Binary(Op::kAnd, equal(b_.Subtract(result, x), y), equal(b_.Subtract(result, y), x));
  }
  if (result->Is(Op::kMultiply)) {
    Value rest =
        b_.Make(Op::kFma, {result->operand(0), result->operand(1), b_.Unary(Op::kNegate, result)});
    return equal(rest, b_.Like(rest, 0));
  }
  // A result of so few digits is no accident, unless it is the limit that a function levels off at.
  constexpr int kDigits = 7;
  const bool levels_off =
      result->Is(Op::kTanh) || result->Is(Op::kLogistic) || result->Is(Op::kErf);
  return levels_off ? equal(result->operand(0), b_.Like(result, 0)) : HasFewDigits(result, kDigits);
}

Value RoundingErrors::OfElementwise(Value result) const {
  const double steps = StepsOf(*result);
  if (!IsComplex(result->type())) {
    // Another library may tell apart two arguments that ours gives the same result.
    const bool is_function = result->Has(kMath) && result->operand_count() == 1;
    return b_.Select(IsExact(result), result,
                     Jittered(result, Amplitude(SizeOf(result), steps, result->type()),
                              is_function ? result->operand(0) : result));
  }
  Value size = SizeOf(result);
  if (result->Is(Op::kPower)) {
    // It is an exponential of a product, whose rounding it magnifies by the product's size.
    Value exponent =
        SizeOf(b_.Multiply(result->operand(1), b_.Unary(Op::kLog, result->operand(0))));
    size = b_.Multiply(size, b_.Add(exponent, b_.Like(exponent, 1)));
  }
  return InSteps(result, steps, result->type(), size);
}

// Added in turn, the partial sums wander like the terms' root sum of squares, and drift towards the
// total.
Value RoundingErrors::OfSum(Value sum, Value squares, Value count, Type type) const {
  constexpr double kStepsOfOneRounding = 0.36;  // half a step, averaged over a binade
  const auto scaled = [&](Value x, double factor) { return b_.Multiply(x, b_.Like(x, factor)); };
  Value size = scaled(SizeOf(sum), std::sqrt(1.0 / 3));
  if (squares != nullptr) {
    Value wander = b_.Unary(Op::kSqrt, scaled(squares, 0.5));
    size = b_.Add(size, b_.Select(b_.Unary(Op::kIsFinite, wander), wander, b_.Like(wander, 0)));
  }
  return InSteps(sum, kStepsOfOneRounding, type, b_.Multiply(size, b_.Unary(Op::kSqrt, count)));
}

Value RoundingErrors::InSteps(Value x, double steps, Type type, Value size) const {
  Value amplitude = Amplitude(size != nullptr ? size : SizeOf(x), steps, type);
  if (!IsComplex(x->type())) return Jittered(x, amplitude, x);
  Value real = b_.Unary(Op::kReal, x), imaginary = b_.Unary(Op::kImag, x);
  return b_.Binary(Op::kComplex, Jittered(real, amplitude, real),
                   Jittered(imaginary, amplitude, imaginary));
}

Value RoundingErrors::Amplitude(Value size, double steps, Type type) const {
  Value noise_scale = b_.Convert(noise_scale_, size->type());
  return b_.Multiply(size, b_.Multiply(noise_scale, b_.Like(noise_scale, steps * StepOf(type))));
}

Value RoundingErrors::SquareOf(Value x) const {
  if (IsComplex(x->type())) x = SizeOf(x);
  return b_.Multiply(x, x);
}

Value RoundingErrors::Hashed(Value x) const {
  Value bits = BitsOf(b_, x);
  const auto folded = [&](Value y, int by) {
    return b_.Binary(Op::kXor, y, b_.Binary(Op::kShiftRightLogical, y, b_.Like(y, by)));
  };
  Value hash = b_.Binary(
      Op::kXor, b_.Convert(x->type() == Type::kF64 ? folded(bits, 32) : bits, Type::kU32), draw_);
  hash = folded(b_.Multiply(hash, b_.Like(hash, 0x9e3779b1)), 15);
  return b_.Multiply(hash, b_.Like(hash, 0x6c8e9cf5));
}

Value RoundingErrors::Jittered(Value x, Value amplitude, Value key) const {
  Value unit = b_.Convert(b_.BitcastConvert(Hashed(key), Type::kS32), x->type());
  Value error = b_.Multiply(amplitude, b_.Multiply(unit, b_.Like(unit, 0x1p-31)));
  return b_.Select(b_.Unary(Op::kIsFinite, amplitude), b_.Add(x, error), x);
}

}  // namespace hlorun
