#include "ir/special_functions.h"

#include <cmath>
#include <numbers>

namespace hlorun::special {
namespace {

using std::numbers::pi;

// An array with its builder, so that a formula reads as one.
struct Array {
  Builder* b;
  Value value;

  Array Of(Value other) const { return {b, other}; }
  Array Like(double number) const { return Of(b->Like(value, number)); }
  Array Like(Array other) const { return other; }
  Array Apply(Op op) const { return Of(b->Unary(op, value)); }
  Array Apply(Op op, auto y) const { return Of(b->Binary(op, value, Like(y).value)); }
  Array Compare(Direction direction, auto y) const {
    return Of(b->Compare(direction, value, Like(y).value));
  }

  Array operator+(auto y) const { return Apply(Op::kAdd, y); }
  Array operator-(auto y) const { return Apply(Op::kSubtract, y); }
  Array operator*(auto y) const { return Apply(Op::kMultiply, y); }
  Array operator/(auto y) const { return Apply(Op::kDivide, y); }
  Array operator&(Array y) const { return Apply(Op::kAnd, y); }
  Array operator|(Array y) const { return Apply(Op::kOr, y); }
  Array operator<(auto y) const { return Compare(Direction::kLt, y); }
  Array operator<=(auto y) const { return Compare(Direction::kLe, y); }
  Array operator-() const { return Apply(Op::kNegate); }
  Array operator~() const { return Apply(Op::kNot); }
  Array Is(auto y) const { return Compare(Direction::kEq, y); }
  // This array, but `special` where the condition holds.
  Array Except(Array condition, auto special) const {
    return Of(b->Select(condition.value, Like(special).value, value));
  }
};

Array Abs(Array x) { return x.Apply(Op::kAbs); }
Array Exp(Array x) { return x.Apply(Op::kExponential); }
Array Log(Array x) { return x.Apply(Op::kLog); }
Array Sqrt(Array x) { return x.Apply(Op::kSqrt); }
Array Reciprocal(Array x) { return x.Like(1) / x; }
Array IsWhole(Array x) { return x.Apply(Op::kFloor).Is(x); }
Array IsEven(Array x) { return IsWhole(x * 0.5); }
// In [-1/2, 1/2] and exact, so that pi times it keeps its digits.
Array OffsetFromWhole(Array x) { return x - x.Apply(Op::kRoundNearestEven); }

// The coefficients are those of x^0, x^1, ...
Array Polynomial(Array x, const std::vector<double>& coefficients) {
  Array sum = x.Like(coefficients.back());
  for (const double coefficient : coefficients | std::views::reverse | std::views::drop(1))
    sum = sum * x + coefficient;
  return sum;
}

// B2, B4, B6, ...
constexpr std::array kBernoulli = {1.0 / 6,       -1.0 / 30,      1.0 / 42, -1.0 / 30,
                                   5.0 / 66,      -691.0 / 2730,  7.0 / 6,  -3617.0 / 510,
                                   43867.0 / 798, -174611.0 / 330};
// From here on, the asymptotic series in those numbers are good to an f64.
constexpr int kLarge = 10;

std::vector<double> BernoulliOver(double (*divisor)(double n)) {
  std::vector<double> coefficients;
  for (double n = 0; const double number : kBernoulli)
    coefficients.push_back(number / divisor(n += 2));
  return coefficients;
}

// 1 - erf(x) for as long as that keeps enough digits, and then Laplace's continued fraction.
Array ErfcOf(Array x, bool wants_f64) {
  const double start = wants_f64 ? 1.75 : 3.75;
  const Array size = x.Apply(Op::kMinimum, 30), twice_square = size * size * 2;
  int k = wants_f64 ? 40 : 5;
  Array fraction = twice_square + (4 * k + 1);
  while (--k >= 0)
    fraction = twice_square + (4 * k + 1) - x.Like((2 * k + 1) * (2 * k + 2)) / fraction;
  const Array tail = Exp(-size * size) * size * (2 * std::numbers::inv_sqrtpi) / fraction;
  return (x.Like(1) - x.Apply(Op::kErf)).Except(x.Like(start) < x, tail);
}

// Winitzki's estimate, which is good to three digits, and then Halley's method.
Array ErfInverseOf(Array y, bool wants_f64) {
  constexpr double kA = 0.147;
  const Array size = Abs(y), rest = y.Like(1) - size;
  const Array log = (-size).Apply(Op::kLogPlusOne) + size.Apply(Op::kLogPlusOne),
              middle = log * 0.5 + 2 / (pi * kA);
  Array x = Sqrt(Sqrt(middle * middle - log / kA) - middle)
                .Except(size < 0.01, size * (std::sqrt(pi) / 2));
  for (int step = 0; step < (wants_f64 ? 3 : 2); ++step) {
    Array excess = x.Apply(Op::kErf) - size;
    if (wants_f64) excess = excess.Except(rest < 0.01, rest - ErfcOf(x, true));
    const Array newton = excess * Exp(x * x) * (std::sqrt(pi) / 2);
    x = x - newton / (x * newton + 1);
  }
  return x.Except(size.Is(1), INFINITY) * y.Apply(Op::kSign);
}

// Stirling's series, after steps up by gamma(z + 1) = z gamma(z), and Euler's reflection for a
// small x.
Array LogGammaOf(Array x) {
  const Array is_reflected = x < 0.5, z = x.Except(is_reflected, x.Like(1) - x);
  Array steps = z;
  for (int k = 1; k < kLarge; ++k) steps = steps * (z + k);
  const Array w = z.Except(z < kLarge, z + kLarge);
  const Array series =
      Polynomial(Reciprocal(w * w), BernoulliOver([](double n) { return n * (n - 1); })) / w;
  const Array stirling = (w - 0.5) * (Log(w) - 1) + (std::log(2 * pi) - 1) / 2 + series;
  const Array direct =
      stirling.Except(z < kLarge, stirling - Log(steps)).Except(z.Is(1) | z.Is(2), 0);
  const Array reflected = -Log(Abs((OffsetFromWhole(x) * pi).Apply(Op::kSine)) / pi) - direct;
  return direct.Except(is_reflected, reflected).Except(Abs(x).Is(INFINITY), INFINITY);
}

// The derivative of each step of LogGammaOf.
Array DigammaOf(Array x) {
  const Array is_reflected = x < 0.5, z = x.Except(is_reflected, x.Like(1) - x), w = z + kLarge;
  const Array inverse_square = Reciprocal(w * w);
  Array direct =
      Log(w) - Reciprocal(w * 2) -
      Polynomial(inverse_square, BernoulliOver([](double n) { return n; })) * inverse_square;
  for (int k = kLarge; --k >= 0;) direct = direct - Reciprocal(z + k);
  const Array reflected = direct - x.Like(pi) / (OffsetFromWhole(x) * pi).Apply(Op::kTan);
  return direct.Except(is_reflected, reflected).Except((x <= 0) & IsWhole(x), NAN);
}

// The first terms, and the rest by the Euler-Maclaurin formula.
Array HurwitzZetaOf(Array s, Array q) {
  constexpr int kTerms = 2 * kLarge;
  const Array w = q + kTerms, inverse_square = Reciprocal(w * w), power = w.Apply(Op::kPower, -s);
  Array series = s.Like(0);
  for (int k = std::ssize(kBernoulli); k >= 1; --k)
    series = series * (s + (2 * k - 1)) * (s + 2 * k) * inverse_square +
             kBernoulli[k - 1] / std::tgamma(2 * k + 1);
  Array sum = w.Apply(Op::kPower, s.Like(1) - s) / (s - 1) + power * (series * s / w + 0.5);
  for (int k = kTerms; --k >= 0;) sum = sum + (q + k).Apply(Op::kPower, -s);
  const Array is_pole = (q <= 0) & IsWhole(q);
  return sum.Except(is_pole, s.Like(NAN).Except(IsEven(s), INFINITY))
      .Except((s < 1) | ((q <= 0) & ~IsWhole(s)), NAN)
      .Except(s.Is(1), INFINITY);
}

// The power series, and for a large x the asymptotic one.
Array ScaledBesselI1Of(Array x) {
  constexpr int kBoundary = 20, kPowerTerms = 40, kAsymptoticTerms = 24;
  std::vector<double> power = {0.5}, asymptotic = {1 / std::sqrt(2 * pi)};
  for (int k = 1; k < kPowerTerms; ++k) power.push_back(power.back() / (4 * k * (k + 1)));
  for (int k = 1; k < kAsymptoticTerms; ++k)
    asymptotic.push_back(asymptotic.back() * ((2 * k - 1) * (2 * k - 1) - 4) / (8 * k));
  const Array size = Abs(x);
  const Array far = Polynomial(Reciprocal(size), asymptotic) / Sqrt(size) * x.Apply(Op::kSign);
  return far.Except(size < kBoundary, Polynomial(x * x, power) * x * Exp(-size));
}

Array Widened(Builder& b, Value x) { return {&b, b.Convert(x, Type::kF64)}; }
Value RoundedLike(Value x, Array result) { return result.b->Convert(result.value, x->type()); }

}  // namespace

Value Erfc(Builder& b, Value x) {
  return RoundedLike(x, ErfcOf(Widened(b, x), x->type() == Type::kF64));
}
Value ErfInverse(Builder& b, Value y) {
  return RoundedLike(y, ErfInverseOf(Widened(b, y), y->type() == Type::kF64));
}
Value LogGamma(Builder& b, Value x) { return RoundedLike(x, LogGammaOf(Widened(b, x))); }
Value Digamma(Builder& b, Value x) { return RoundedLike(x, DigammaOf(Widened(b, x))); }
Value ScaledBesselI1(Builder& b, Value x) {
  return RoundedLike(x, ScaledBesselI1Of(Widened(b, x)));
}
Value HurwitzZeta(Builder& b, Value s, Value q) {
  return RoundedLike(s, HurwitzZetaOf(Widened(b, s), Widened(b, q)));
}

// (-1)^(n + 1) n! zeta(n + 1, x)
Value Polygamma(Builder& b, Value order, Value x) {
  const Array n = Widened(b, order), z = Widened(b, x);
  const Array size = Exp(LogGammaOf(n + 1)) * HurwitzZetaOf(n + 1, z);
  return RoundedLike(x, size.Except(IsEven(n), -size)
                            .Except(n.Is(0), DigammaOf(z))
                            .Except((n < 0) | ~IsWhole(n), NAN));
}

// Floats of one sign are in the order of their bits.
Value NextAfter(Builder& b, Value from, Value toward) {
  const Type type = from->type();
  if (!std::has_single_bit(static_cast<unsigned>(BitWidth(type))))
    Unsupported(from->location, "next_after of {} is not supported", Name(type));
  const Array x{&b, from}, y{&b, toward},
      bits{&b, b.BitcastConvert(from, IntegerType(BitWidth(type), false))};
  const Array grows = (x < y).Is(x.Like(0) < x);
  const Array stepped = x.Of(b.BitcastConvert((bits - 1).Except(grows, bits + 1).value, type));
  const Array least = x.Of(b.Splat(from->shape, Scalar{1}));
  return stepped.Except(x.Is(0), least.Except(y < 0, -least))
      .Except(x.Is(y), y)
      .Except(~x.Is(x) | ~y.Is(y), x + y)
      .value;
}

}  // namespace hlorun::special
