// How HLO calls LAPACK or cuSOLVER.
#pragma once

#include "ir/builder.h"
#include "ir/custom_call.h"

namespace hlorun {

// The results that ir/solvers.def lists, of matrices as HLO has them, by way of a call to
// kSolverTarget. What libraries would disagree on is settled around that call: empty matrices,
// those that are not finite, and whatever they leave in places that they use as scratch.
Operands CallSolver(Builder& b, const Instruction& x, const CallRegistry& calls,
                    const SolverCall& call, Operands operands);

// A cholesky or triangular-solve op as such a call. Null if it is too small to be worth one.
Instruction* AsSolverCall(Builder& b, const Instruction& x, const CallRegistry& calls,
                          int64_t smallest_order);

// Swaps the last two dimensions.
Instruction* MatricesTransposed(Builder& b, Instruction* matrices);

}  // namespace hlorun
