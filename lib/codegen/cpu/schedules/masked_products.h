// Under a mask, such as attention's causal one, much of two products has no effect. The epilogue of
// the first discards whole tiles of scores, and the second is given rows of weights that end in
// zeros. Leaving either out changes no bit.
#pragma once

#include "codegen/cpu/schedules/runs.h"
#include "codegen/kernel/formula.h"

namespace hlorun::codegen::cpu {

// The condition under which the writes of a reduction use its total, if that looks like a mask: it
// is cheap, and comes from positions or from arrays smaller than the result. Else null.
Expr MaskOf(const Formula& formula);

// A length after which all runs of floats, or of pairs of bf16, hold only zeros.
Expr LengthBeforeZeros(KernelBuilder& kernel, const Runs& runs);

Expr IsAllFinite(KernelBuilder& kernel, const Runs& runs);

}  // namespace hlorun::codegen::cpu
