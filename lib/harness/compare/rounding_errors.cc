#include "harness/compare/rounding_errors.h"

#include <cmath>

namespace hlorun {
namespace {

using Value = Instruction*;

double StepOf(Type type) { return std::ldexp(1, -FormatOf(PartType(type)).mantissa_bits); }

Value BitsOf(Builder& b, Value x) {
  return b.BitcastConvert(x, IntegerType(BitWidth(x->type()), false));
}

}  // namespace

Value RoundingErrors::OnShiftedGrid(Value x, Type half) const {
  const FloatFormat& format = FormatOf(half);
  const double steps = std::ldexp(1, FormatOf(Type::kF32).mantissa_bits - format.mantissa_bits);
  // An f16 denormal has the steps of the numbers just above it.
  Value lift = nullptr;
  if (half == Type::kF16) {
    Value least = b_.Like(x, std::ldexp(1, 1 - format.bias));
    lift = b_.Select(b_.Compare(Direction::kLt, SizeOf(x), least),
                     b_.Multiply(b_.Unary(Op::kSign, x), least), b_.Like(x, 0));
    x = b_.Add(x, lift);
  }
  Value bits = BitsOf(b_, x),
        width = b_.Binary(Op::kMaximum, b_.Multiply(loudness_, b_.Like(loudness_, steps)),
                          b_.Like(loudness_, 1));
  Value shift =
      b_.Binary(Op::kRemainder, b_.Binary(Op::kShiftRightLogical, draw_, b_.Like(draw_, 8)), width);
  Value raised = b_.Add(bits, b_.Add(shift, b_.Divide(width, b_.Like(width, 2))));
  Value rounded = b_.Subtract(b_.Binary(Op::kAnd, raised, b_.Unary(Op::kNegate, width)), shift);
  Value is_exact = b_.Compare(Direction::kEq, b_.Binary(Op::kAnd, bits, b_.Like(bits, steps - 1)),
                              b_.Like(bits, 0));
  // Next to zero, the bits would wrap.
  Value is_tiny =
      b_.Compare(Direction::kLt, SizeOf(x), b_.Like(x, std::numeric_limits<float>::min()));
  x = b_.Select(b_.Binary(Op::kOr, is_exact, is_tiny), x, b_.BitcastConvert(rounded, Type::kF32));
  return lift != nullptr ? b_.Subtract(x, lift) : x;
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
  // A result of so few digits is no accident.
  constexpr int kDigits = 7;
  Value bits = BitsOf(b_, result);
  const double rest = std::ldexp(1, FormatOf(result->type()).mantissa_bits - kDigits) - 1;
  return equal(b_.Binary(Op::kAnd, bits, b_.Like(bits, rest)), b_.Like(bits, 0));
}

Value RoundingErrors::OfElementwise(Value result) const {
  // Libraries' functions are off by a few steps, and a division may go by a reciprocal.
  const double steps = result->Has(kMath)                                  ? 3
                       : result->Has(kCostly) || IsComplex(result->type()) ? 1.5
                                                                           : 0.75;
  Value perturbed = InSteps(result, steps, result->type());
  return IsComplex(result->type()) ? perturbed : b_.Select(IsExact(result), result, perturbed);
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
  Value loudness = b_.Convert(loudness_, PartType(x->type()));
  return Jittered(x, b_.Multiply(size != nullptr ? size : SizeOf(x),
                                 b_.Multiply(loudness, b_.Like(loudness, steps * StepOf(type)))));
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

Value RoundingErrors::Jittered(Value x, Value amplitude) const {
  if (IsComplex(x->type())) {
    return b_.Binary(Op::kComplex, Jittered(b_.Unary(Op::kReal, x), amplitude),
                     Jittered(b_.Unary(Op::kImag, x), amplitude));
  }
  Value unit = b_.Convert(b_.BitcastConvert(Hashed(x), Type::kS32), x->type());
  Value error = b_.Multiply(amplitude, b_.Multiply(unit, b_.Like(unit, 0x1p-31)));
  return b_.Select(b_.Unary(Op::kIsFinite, amplitude), b_.Add(x, error), x);
}

}  // namespace hlorun
