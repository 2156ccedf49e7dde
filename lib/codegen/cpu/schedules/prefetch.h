// Spreads the fetching of a block of memory over the steps of other work, so that the two overlap.
#pragma once

#include <vector>

#include "codegen/kernel/formula.h"

namespace hlorun::codegen::cpu {

// The loads in `value` from arrays too large to stay in the cache. One stands for its neighbours.
Exprs LargeLoadsOf(Expr value);

// One of `shares` equal parts of the cache lines that the large loads in `value` read over all
// points of `axes`. Scattered loads are left out.
std::vector<Prefetch> PrefetchesFor(Expr value, const Axes& axes, Expr share, int64_t shares);

// Loads from the slices that a gather or a scatter is about to pick, which no processor foresees.
Exprs SlicesAhead(const Formula& formula, const Axis& slice);
// For each point of the stage `host` of a row kernel: that point of the next block, in each large
// array that the stages read or write.
Exprs NextBlock(const std::vector<Formula>& stages, const Formula& host, Expr block);

// Prefetches `upcoming` for this many vectors, from the one `at` on.
void PrefetchUpcoming(KernelBuilder& kernel, const Exprs& upcoming, Substitution at,
                      int64_t vectors = 1);

}  // namespace hlorun::codegen::cpu
