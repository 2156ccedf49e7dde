// The instruction that multiplies pairs of bf16 flushes denormals, which hlorun keeps. So it only
// gets the tiles whose least exponents prove that no factor, product or partial sum is one. The
// other tiles add the same products in the same order, one at a time.
#pragma once

#include "codegen/cpu/schedules/runs.h"

namespace hlorun::codegen::cpu {

// A u16 vector whose least lane is no more than the biased exponent of any nonzero bf16 in `pairs`.
Expr LeastExponents(KernelBuilder& kernel, const Runs& pairs);

// The least exponent that one factor may have, given the LeastExponents of the other.
Expr ExponentFloor(Expr exponents);

// Half 0 and then half 1 make one kAddBF16Products that keeps denormals.
Expr AddHalfProduct(Expr half, Expr a, Expr b, Expr sum);

}  // namespace hlorun::codegen::cpu
