#include "codegen/cpu/schedules/denormal_guard.h"

namespace hlorun::codegen::cpu {

Expr LeastExponents(KernelBuilder& kernel, const Runs& pairs) {
  const Expr none = Spread(kernel.pool().Bits(Rep::kU16, UINT16_MAX), 2 * pairs.lanes());
  const Expr least = pairs.Fold(kernel, none, [](Expr before, const Exprs& vectors, Expr) {
    Expr keys;
    for (const Expr vector : vectors) {
      // The shift drops the sign, and the decrement makes a zero the largest of all. It also takes
      // one from the exponent of a power of two, which is on the safe side.
      const Expr key = (Bitcast(vector, Rep::kU16) << 1) - 1;
      keys = keys ? Min(keys, key) : key;
    }
    return Min(before, keys);
  });
  return least >> 8;
}

// A bf16 with the biased exponent e is a multiple of 2^(e - 134). If all products are multiples of
// 2^-126, so are their rounded sums, and none of those is a denormal.
Expr ExponentFloor(Expr exponents) {
  constexpr int kLeastSum = 2 * 134 - 126, kAboveAll = 256;
  for (int64_t half = exponents->lanes / 2; half > 0; half /= 2)
    exponents =
        Min(Shuffle({exponents}, Sequence(half)), Shuffle({exponents}, Sequence(half, half)));
  return Select(exponents > 0, -Min(exponents, kLeastSum - 1) + kLeastSum, kAboveAll);
}

Expr AddHalfProduct(Expr half, Expr a, Expr b, Expr sum) {
  const auto widened = [&](Expr pair) {
    return Bitcast((pair << Convert(half * 16, Rep::kU32)) & 0xffff0000, Rep::kF32);
  };
  return Make(Code::kFusedMultiplyAdd, {widened(a), widened(b), sum});
}

}  // namespace hlorun::codegen::cpu
