// OpenBLAS, opened on first use.
#pragma once

#include "ir/attributes/solver.h"
#include "ir/values/literal.h"
#include "runtime/cpu/thread_pool.h"

namespace hlorun {

// The arrays are those of a call to kSolverTarget. The first result may be the first operand. Each
// matrix is one thread's work, so the bits do not depend on `threads`, which may be null.
void SolveWithLapack(const SolverCall& call, std::span<const Literal> operands,
                     std::span<const Literal> results, ThreadPool* threads);

}  // namespace hlorun
