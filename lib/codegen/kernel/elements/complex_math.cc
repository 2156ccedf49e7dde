// Complex functions from real ones. Past the four basic operations, c64 is computed in f64.
// Infinities and NaNs give what Annex G of the C standard lists.
#include <cmath>
#include <numbers>

#include "codegen/kernel/elements/math.h"
#include "support/error.h"

namespace hlorun::codegen {
namespace {

Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
Complex operator+(Complex a, double b) { return {a.re + b, a.im}; }
Complex operator-(Complex a) { return {-a.re, -a.im}; }
Complex operator*(Complex a, Complex b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
Complex operator*(Complex a, double b) { return {a.re * b, a.im * b}; }
Complex operator*(Complex a, Expr b) { return {a.re * b, a.im * b}; }
Complex Real(Expr like, double value) { return {Like(like, value), Like(like, 0)}; }
Complex TimesI(Complex a) { return {-a.im, a.re}; }
Complex OverI(Complex a) { return {a.im, -a.re}; }
Complex Select(Expr condition, Complex a, Complex b) {
  return {Select(condition, a.re, b.re), Select(condition, a.im, b.im)};
}

Expr IsZero(Complex a) { return Equal(a.re, 0) & Equal(a.im, 0); }
Expr IsInfinite(Expr x) { return Equal(Abs(x), INFINITY); }
Expr IsInfinite(Complex a) { return IsInfinite(a.re) | IsInfinite(a.im); }
Expr IsFinite(Expr x) { return Abs(x) < INFINITY; }
Expr IsFinite(Complex a) { return IsFinite(a.re) & IsFinite(a.im); }
Expr Modulus(Complex a) { return Call("hypot", {a.re, a.im}); }
Expr Atan2(Expr y, Expr x) { return Call("atan2", {y, x}); }
Expr Function(std::string_view name, Expr x) { return Call(name, {x}); }
// A zero factor gives zero even if the other has overflowed.
Expr Scale(Expr large, Expr factor) {
  return Select(Equal(factor, 0), factor * CopySign(Like(large, 1), large), large * factor);
}

// A power of two that brings a number in from either end of f64's range, where sums of its parts
// overflow or lose their digits.
class Rescaling {
 public:
  explicit Rescaling(Complex a) : size_(Max(Abs(a.re), Abs(a.im))) {}

  Expr Power(double power) const {
    return Of([&](double factor) { return std::pow(factor, power); });
  }
  Expr Log() const {
    return Of([](double factor) { return std::log(factor); });
  }

 private:
  Expr Of(absl::FunctionRef<double(double)> f) const {
    return Select(size_ > 0x1p1000, Like(size_, f(0x1p-2)),
                  Select(size_ < 0x1p-900, Like(size_, f(0x1p108)), Like(size_, f(1))));
  }

  Expr size_;
};

// An exponential can overflow where its product with a sine does not. So a function of `rest` is
// multiplied by the sine first, and by `factor` after.
struct SplitExponent {
  Expr rest, factor;
};
SplitExponent Split(Expr x, Expr is_large) {
  constexpr double kTaken = 680;
  return {Select(is_large, x - CopySign(Like(x, kTaken), x), x),
          Select(is_large, Like(x, std::exp(kTaken)), 1)};
}
constexpr double kLargeExponent = 709;

// Where an infinite number points.
Complex Direction(Complex z) {
  const auto unit = [](Expr x) { return CopySign(Select(IsInfinite(x), Like(x, 1), 0), x); };
  return {unit(z.re), unit(z.im)};
}

// A product that stays infinite if a factor is, where the plain formula gives two NaNs.
Complex ProductOfInfinities(Complex a, Complex b) {
  const auto tamed = [](Complex z) {
    const auto part = [](Expr x) { return Select(IsNan(x), Like(x, 0), x); };
    return Select(IsInfinite(z), Direction(z), {part(z.re), part(z.im)});
  };
  const Complex product = a * b;
  return Select(IsNan(product.re) & IsNan(product.im) & (IsInfinite(a) | IsInfinite(b)),
                tamed(a) * tamed(b) * INFINITY, product);
}

// An infinite size stays so at an angle that is not known.
Expr TimesCosine(Expr size, Expr angle, Expr is_infinite) {
  return Select(is_infinite & ~IsFinite(angle), Like(size, INFINITY),
                size * Function("cos", angle));
}

Complex Convert(Complex a, Rep rep) { return {Convert(a.re, rep), Convert(a.im, rep)}; }
Complex Conjugate(Complex a) { return {a.re, -a.im}; }

// The square of an f32 fits an f64. Smith's method avoids squaring an f64.
Complex FiniteQuotient(Complex a, Complex b) {
  if (a.re->rep == Rep::kF32) {
    const Complex bottom = Convert(b, Rep::kF64), top = Convert(a, Rep::kF64) * Conjugate(bottom);
    const Expr square = bottom.re * bottom.re + bottom.im * bottom.im;
    return Convert({top.re / square, top.im / square}, Rep::kF32);
  }
  const Expr is_tall = Abs(b.re) < Abs(b.im);
  const Rescaling above(a), below(b);
  const Complex top = Select(is_tall, OverI(a), a) * above.Power(1),
                bottom = Select(is_tall, OverI(b), b) * below.Power(1);
  const Expr ratio = bottom.im / bottom.re, scale = bottom.re + bottom.im * ratio;
  return Complex{(top.re + top.im * ratio) / scale, (top.im - top.re * ratio) / scale} *
         (above.Power(-1) * below.Power(1));
}

Complex operator/(Complex a, Complex b) {
  const Complex quotient = FiniteQuotient(a, b);
  const Expr infinity = Like(a.re, INFINITY), grows = IsInfinite(a) & IsFinite(b),
             shrinks = IsInfinite(b) & IsFinite(a);
  const Complex direction = Direction(Select(grows, a, b));
  // Halving keeps a product that is to become zero from overflowing.
  const Complex limit = Select(
      IsZero(b), a, Select(grows, direction, a * 0.5) * Conjugate(Select(grows, b, direction)));
  const Expr size = Select(IsZero(b), CopySign(infinity, b.re), Select(grows, infinity, 0));
  return Select(IsNan(quotient.re) & IsNan(quotient.im) & (IsZero(b) | grows | shrinks),
                {limit.re * size, limit.im * size}, quotient);
}

Complex Sqrt(Complex a) {
  const Rescaling rescaling(a);
  const Complex scaled = a * rescaling.Power(1);
  const Expr larger = Sqrt(Abs(scaled.re) * 0.5 + Modulus(scaled) * 0.5) * rescaling.Power(-0.5);
  const Expr smaller = Select(Equal(a.re, 0), larger, Abs(a.im) / (larger * 2));
  const Complex root = {Select(a.re < 0, smaller, larger),
                        CopySign(Select(a.re < 0, larger, smaller), a.im)};
  return Select(IsInfinite(a.im), {Abs(a.im), a.im}, root);
}

Complex Exp(Complex a) {
  const auto [x, factor] = Split(a.re, a.re > kLargeExponent);
  const Expr size = Function("exp", x);
  const Expr angle = Select(Equal(a.re, -INFINITY) & ~IsFinite(a.im), Like(size, 0), a.im);
  return Complex{TimesCosine(size, angle, Equal(a.re, INFINITY)),
                 Scale(size, Function("sin", angle))} *
         factor;
}

Complex ExpMinusOne(Complex a) {
  const Expr half_sine = Function("sin", a.im * 0.5);
  const Complex exp = Exp(a);
  return {Select(Abs(a.re) > 1, exp.re - 1,
                 Function("expm1", a.re) * Function("cos", a.im) - half_sine * half_sine * 2),
          exp.im};
}

Complex Log(Complex a) {
  const Rescaling rescaling(a);
  const Expr modulus = Modulus(a * rescaling.Power(1)), larger = Max(Abs(a.re), Abs(a.im)),
             smaller = Min(Abs(a.re), Abs(a.im));
  const Expr near_one = Function("log1p", (larger - 1) * (larger + 1) + smaller * smaller) * 0.5;
  return {Select(Abs(modulus - 1) < 0.5, near_one, Function("log", modulus) - rescaling.Log()),
          Atan2(a.im, a.re)};
}

Complex LogOnePlus(Complex a) {
  const Complex log = Log(a + 1);
  return {
      Select(Modulus(a) < 0.5, Function("log1p", a.re * (a.re + 2) + a.im * a.im) * 0.5, log.re),
      log.im};
}

Complex Power(Complex a, Complex b) {
  const Expr is_one = IsZero(b) | IsZero(a + -1), is_zero = IsZero(a) & (b.re > 0) & Equal(b.im, 0);
  return Select(is_one, Real(a.re, 1),
                Select(IsZero(b + -1), a,
                       Select(is_zero, Real(a.re, 0), Exp(ProductOfInfinities(b, Log(a))))));
}

Complex Sinh(Complex a) {
  const auto [x, factor] = Split(a.re, Abs(a.re) > kLargeExponent);
  return Complex{Select(Equal(x, 0), Scale(Function("cos", a.im), x),
                        TimesCosine(Function("sinh", x), a.im, IsInfinite(x))),
                 Scale(Function("cosh", x), Function("sin", a.im))} *
         factor;
}

Complex Cosh(Complex a) {
  const auto [x, factor] = Split(a.re, Abs(a.re) > kLargeExponent);
  return Complex{TimesCosine(Function("cosh", x), a.im, IsInfinite(x)),
                 Select(Equal(x, 0) & ~IsFinite(a.im), Like(x, 0),
                        Scale(Function("sinh", x), Function("sin", a.im)))} *
         factor;
}

Complex Sine(Complex a) {
  const Complex sine = OverI(Sinh(TimesI(a)));
  return {sine.re, Select(IsFinite(a.re), sine.im, Abs(sine.im))};
}

// Kahan's form, which neither cancels nor overflows.
Complex Tanh(Complex a) {
  const Expr tangent = Function("tan", a.im), sine = Function("sinh", Clamp(a.re, -300, 300));
  const Expr secant2 = tangent * tangent + 1, bottom = secant2 * sine * sine + 1;
  const Complex finite = {
      Select(Equal(a.re, 0), a.re, secant2 * Sqrt(sine * sine + 1) * sine / bottom),
      Select(Equal(a.im, 0), a.im, tangent / bottom)};
  const Expr side = Select(IsFinite(a.im), tangent, a.im);
  return Select(IsInfinite(a.re), {CopySign(Like(a.re, 1), a.re), CopySign(Like(a.re, 0), side)},
                finite);
}

// The inverses are also Kahan's, from "Branch Cuts for Complex Elementary Functions".
Complex Asin(Complex a) {
  const Rescaling rescaling(a);
  const Expr factor = Min(rescaling.Power(1), 1);  // asinh is a logarithm only for large numbers
  const Complex below = Sqrt(-a + 1) * factor, above = Sqrt(a + 1);
  const Expr height = Function("asinh", below.re * above.im - below.im * above.re);
  const Complex finite = {
      Select(Equal(a.re, 0), a.re, Atan2(a.re * factor, below.re * above.re - below.im * above.im)),
      height + CopySign(Min(rescaling.Log(), 0), height)};
  return Select(IsInfinite(a), {Atan2(a.re, Abs(a.im)), CopySign(Like(a.re, INFINITY), a.im)},
                finite);
}

Complex Acos(Complex a) {
  const Expr angle =
      Select(IsInfinite(a), Atan2(Abs(a.im), a.re), Atan2(Sqrt(-a + 1).re, Sqrt(a + 1).re) * 2);
  return {Select(Equal(a.re, 0), Like(a.re, std::numbers::pi / 2), angle), -Asin(a).im};
}

Complex Acosh(Complex a) {
  const Complex turned = Acos(a);
  return {Abs(turned.im), CopySign(turned.re, a.im)};
}

Complex Atanh(Complex a) {
  const Expr size = Abs(a.re), gap = -size + 1;
  const Complex near = {
      Select(Equal(a.re, 0), size, Function("log1p", size * 4 / (gap * gap + a.im * a.im)) * 0.25),
      Atan2(a.im * 2, gap * (size + 1) - a.im * a.im) * 0.5};
  // The squares above would underflow beside a pole, and overflow far from both.
  const Complex pole = {Function("log", Abs(a.im)) * -0.5 + std::numbers::ln2 / 2, near.im};
  const Expr modulus = Modulus(a);
  const Complex far = {Select(IsInfinite(a), Like(size, 0), size / modulus / modulus),
                       Select(IsNan(a.im), a.im, CopySign(Like(size, std::numbers::pi / 2), a.im))};
  const Complex result =
      Select(modulus > 1e150, far, Select(Equal(gap, 0) & (Abs(a.im) < 1e-150), pole, near));
  return {CopySign(result.re, a.re), result.im};
}

Complex InF64(Op op, Complex a, Complex b) {
  switch (op) {
    case Op::kAbs: return {Modulus(a), a.im};
    case Op::kSign: return Select(IsZero(a), a, {a.re / Modulus(a), a.im / Modulus(a)});
    case Op::kSqrt: return Sqrt(a);
    case Op::kRsqrt: return Real(a.re, 1) / Sqrt(a);
    case Op::kCbrt: return Power(a, Real(a.re, 1.0 / 3));
    case Op::kExponential: return Exp(a);
    case Op::kExponentialMinusOne: return ExpMinusOne(a);
    case Op::kExp2: return Exp(a * std::numbers::ln2);
    case Op::kLog: return Log(a);
    case Op::kLog2: return Log(a) * std::numbers::log2e;
    case Op::kLogPlusOne: return LogOnePlus(a);
    case Op::kLogistic: return Real(a.re, 1) / (Exp(-a) + 1);
    case Op::kPower: return Power(a, b);
    case Op::kSine: return Sine(a);
    case Op::kCosine: return Cosh(TimesI(a));
    case Op::kTan: return OverI(Tanh(TimesI(a)));
    case Op::kAsin: return Asin(a);
    case Op::kAcos: return Acos(a);
    case Op::kAtan2: return OverI(Log((b + TimesI(a)) / Sqrt(a * a + b * b)));
    case Op::kSinh: return Sinh(a);
    case Op::kCosh: return Cosh(a);
    case Op::kTanh: return Tanh(a);
    case Op::kAsinh: return OverI(Asin(TimesI(a)));
    case Op::kAcosh: return Acosh(a);
    case Op::kAtanh: return Atanh(a);
    default: Bug("not an op on complex numbers");
  }
}

}  // namespace

Complex ComplexFunction(Op op, Complex a, Complex b) {
  switch (op) {
    case Op::kNegate: return -a;
    case Op::kAdd: return a + b;
    case Op::kSubtract: return {a.re - b.re, a.im - b.im};
    case Op::kMultiply: return a * b;
    case Op::kDivide: return a / b;
    default: return Convert(InF64(op, Convert(a, Rep::kF64), Convert(b, Rep::kF64)), a.re->rep);
  }
}

}  // namespace hlorun::codegen
