// A row kernel is a fusion of kernels, its stages. Cut every array that they make into the same
// number of equal rows, by position, and each stage reads of the others' results only the row that
// it is writing. So a row can go through all stages while it is in a cache or in shared memory.
#pragma once

#include "ir/module.h"
#include "target/target.h"

namespace hlorun {

// The most rows that `stage` can be cut into, given which operands other stages make. Any divisor
// of it will do as well. It is 1 for an instruction that cannot be a stage.
int64_t RowsOfStage(const Instruction& stage, const std::vector<bool>& is_made_inside,
                    const RowLimits& limits);

inline bool IsRenaming(const Instruction& x) {
  return x.Is(Op::kGetTupleElement) || x.Is(Op::kReshape);
}

// The same for a whole fused computation, or 1 unless it is a row kernel within the limits.
int64_t RowsOfKernel(const Computation& fused, const RowLimits& limits);

// The most elements, or terms, that any op of a stage computes.
int64_t PointsOfStage(const Instruction& stage);

}  // namespace hlorun
