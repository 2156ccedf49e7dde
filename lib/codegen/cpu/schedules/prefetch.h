// Spreads the fetching of a block of memory over the steps of other work, so that the two overlap.
#pragma once

#include <vector>

#include "codegen/kernel/formula.h"

namespace hlorun::codegen::cpu {

// One of `shares` equal parts of the cache lines that `value` loads over all points of `axes`.
// Arrays that are small enough to stay in the cache are left out, and so are scattered loads.
std::vector<Prefetch> PrefetchesFor(Expr value, const Axes& axes, Expr share, int64_t shares);

}  // namespace hlorun::codegen::cpu
