// When two instructions or computations mean the same, whatever they are called.
#pragma once

#include "ir/module.h"

namespace hlorun {

// Whether they give the same value from the same operands. With a `largest_callee`, a callee that
// is larger or has callees of its own equals only itself, which bounds the time taken.
bool SameOperation(const Instruction& a, const Instruction& b, int64_t largest_callee = INT64_MAX);
bool SameComputation(const Computation& a, const Computation& b);

// Equal for whatever those two find the same.
size_t HashOperation(const Instruction& x);
size_t HashComputation(const Computation& computation);

}  // namespace hlorun
