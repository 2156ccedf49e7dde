// The f32 functions that models spend their time in are written out here, so that they become
// inline vector code. The rest call the target's library.
#include "codegen/kernel/elements/math.h"

#include <cmath>
#include <numbers>
#include <ranges>

#include "support/error.h"

namespace hlorun::codegen {
namespace {

// ln 2 in two parts. The first has few enough bits that its product with an exponent is exact.
constexpr double kLn2High = 0.693359375;
constexpr double kLn2Low = std::numbers::ln2 - kLn2High;

// Adding this to an f32 below 2^22 rounds it to an integer, and leaves that in the low bits.
constexpr double kRounder = 0x1.8p23;

// The coefficients start with the constant term. Ours are minimax fits for relative error.
Expr Polynomial(Expr x, std::initializer_list<double> coefficients) {
  Expr value;
  for (const double coefficient : coefficients | std::views::reverse) {
    value = value ? MultiplyAdd(value, x, coefficient) : Like(x, coefficient);
  }
  return value;
}

// These let NaN through, and are one instruction each.
Expr AtMost(Expr x, double limit) { return Select(x > limit, Like(x, limit), x); }
Expr AtLeast(Expr x, double limit) { return Select(x < limit, Like(x, limit), x); }

// HLO has no signaling NaNs, but C's pow treats them apart: only a quiet one to the 0 is 1.
Expr Quieted(Expr x) { return Select(IsNan(x), Like(x, NAN), x); }

Expr PowerOfTwo(Expr exponent) { return Bitcast((exponent + 127) << 23, Rep::kF32); }

// A power as 2^exponent * (1 + excess).
struct Exponential {
  Expr exponent, excess;

  static Exponential OfE(Expr x) {
    const Expr shifted = MultiplyAdd(x, std::numbers::log2e, kRounder), n = shifted - kRounder;
    return Reduced(shifted, MultiplyAdd(n, -kLn2Low, MultiplyAdd(n, -kLn2High, x)));
  }
  static Exponential OfTwo(Expr x) {
    const Expr shifted = x + kRounder;
    return Reduced(shifted, (x - (shifted - kRounder)) * std::numbers::ln2);
  }

 private:
  // 2^(shifted - kRounder) * e^r
  static Exponential Reduced(Expr shifted, Expr r) {
    return {Bitcast(shifted, Rep::kS32) - Bitcast(Like(r, kRounder), Rep::kS32),
            MultiplyAdd(
                r * r,
                Polynomial(r, {0.49999997, 0.16666543, 0.0416672, 0.008366519, 0.0013882521}), r)};
  }
};

// A power that is 0 below `lowest` and infinite above `highest`. Arithmetic that underflows is slow
// on many processors, so what is bound to become 0 is kept out of it.
Expr Power(Exponential (*of_base)(Expr), Expr x, double lowest, double highest) {
  const Expr vanishes = x < lowest;
  const Exponential e = of_base(Select(vanishes, Like(x, 0), AtMost(x, highest)));
  return Select(vanishes, Like(x, 0), Make(Code::kScale, {e.excess + 1, e.exponent}));
}

// With half the scale, which cannot overflow before the result does.
Expr ExpMinusOne(Expr x) {
  const Exponential e = Exponential::OfE(AtLeast(AtMost(x, 89), -20));
  const Expr half_scale = PowerOfTwo(e.exponent - 1);
  return Select(Abs(x) < 0x1p-25, x, MultiplyAdd(e.excess, half_scale, half_scale - 0.5) * 2);
}

Expr Tanh(Expr x) {
  const Exponential e = Exponential::OfE(AtMost(Abs(x), 10) * 2);
  const Expr scale = PowerOfTwo(e.exponent), grown = MultiplyAdd(e.excess, scale, scale - 1);
  return CopySign(grown / (grown + 2), x);
}

// x as 2^n * (1 + f), where log(1 + f) is f + f^2 * series.
struct Logarithm {
  Expr x, n, f, series;

  explicit Logarithm(Expr argument) : x(argument) {
    const Expr is_denormal = x < 0x1p-126;
    const Expr lowest = Bitcast(Like(x, std::numbers::sqrt2 / 2), Rep::kS32);
    const Expr bits = Bitcast(Select(is_denormal, x * 0x1p24, x), Rep::kS32) - lowest;
    n = Convert(bits >> 23, Rep::kF32) - Select(is_denormal, Like(x, 24), 0);
    f = Bitcast((bits & 0x7fffff) + lowest, Rep::kF32) - 1;
    series = Polynomial(f, {-0.49999988, 0.33333325, -0.25001583, 0.20001976, -0.16609077,
                            0.1418178, -0.13242976, 0.1290469, -0.076221086});
  }

  // `log` where x is positive and finite.
  Expr Where(Expr log) const {
    const Expr unusual = Select(Equal(x, 0), Like(x, -INFINITY), Select(x < 0, Like(x, NAN), x));
    return Select((x > 0) & (x < INFINITY), log, unusual);
  }
};

// log(x) + small, for a `small` that is far below log(x) unless x is 1.
Expr LogPlus(Expr x, Expr small) {
  const Logarithm l(x);
  const Expr low = MultiplyAdd(l.n, kLn2Low, small);
  return l.Where(MultiplyAdd(l.n, kLn2High, MultiplyAdd(l.f * l.f, l.series, low) + l.f));
}

Expr Log2(Expr x) {
  const Logarithm l(x);
  return l.Where(MultiplyAdd(MultiplyAdd(l.f * l.f, l.series, l.f), std::numbers::log2e, l.n));
}

// libdevice's is a place short at some powers of two, such as 8.
Expr LibraryLog2(Expr x) {
  const Expr log = Call("log2", {x}), bits = Bitcast(x, Rep::kU64);
  const Expr is_power = Equal(bits << 12, 0) | Equal(bits & (bits - 1), 0);
  return x->pool->is_for_gpu ? Select(is_power, Make(Code::kRoundEven, {log}), log) : log;
}

Expr LogOnePlus(Expr x) {
  const Expr sum = x + 1;
  return Select(Equal(sum, 1), x, LogPlus(sum, (x - (sum - 1)) / sum));
}

Expr Logistic(Expr x) {
  const Expr decayed = RealFunction(Op::kExponential, -Abs(x));
  return Select(x < 0, decayed, 1) / (decayed + 1);
}

}  // namespace

Expr RealFunction(Op op, Expr x, Expr y) {
  const bool is_f32 = x->rep == Rep::kF32;
  switch (op) {
    case Op::kSqrt: return Sqrt(x);
    case Op::kRsqrt: return Like(x, 1) / Sqrt(x);
    case Op::kLogistic: return Logistic(x);
    case Op::kExponential:  // a GPU has an instruction for most of it
      return is_f32 && !x->pool->is_for_gpu ? Power(Exponential::OfE, x, -104, 89)
                                            : Call("exp", {x});
    case Op::kExp2: return is_f32 ? Power(Exponential::OfTwo, x, -151, 129) : Call("exp2", {x});
    case Op::kExponentialMinusOne: return is_f32 ? ExpMinusOne(x) : Call("expm1", {x});
    case Op::kLog: return is_f32 ? LogPlus(x, Like(x, 0)) : Call("log", {x});
    case Op::kLogPlusOne: return is_f32 ? LogOnePlus(x) : Call("log1p", {x});
    case Op::kLog2: return is_f32 ? Log2(x) : LibraryLog2(x);
    case Op::kTanh: return is_f32 ? Tanh(x) : Call("tanh", {x});
    case Op::kSine: return Call("sin", {x});
    case Op::kCosine: return Call("cos", {x});
    case Op::kPower: return Call("pow", {Quieted(x), Quieted(y)});
    case Op::kAtan2: return Call("atan2", {x, y});
    default: return Call(Name(op), {x});  // C spells the others as HLO does
  }
}

}  // namespace hlorun::codegen
