// A row kernel is a fusion of kernels, its stages. Cut every array that they make into the same
// number of equal rows, by position, and each stage reads of the others' results only the row that
// it is writing. So a row can go through all stages while it is in a cache or in shared memory.
#pragma once

#include "ir/module.h"

namespace hlorun {

struct RowLimits {
  int64_t fewest_rows;
  int64_t most_row_bytes;  // over all the stages' results
  int64_t fewest_bytes;    // that are worth it, over all that the stages read and write
  bool takes_dots;
};
inline constexpr RowLimits kCpuRowLimits = {16, 2 << 20, 1 << 20, true};
inline constexpr RowLimits kGpuRowLimits = {2, 40 << 10, 0, false};

// The most rows that `stage` can be cut into, given which operands other stages make. Any divisor
// of it will do as well. It is 1 for an instruction that cannot be a stage.
int64_t RowsOfStage(const Instruction& stage, const std::vector<bool>& is_made_inside,
                    const RowLimits& limits);

inline bool IsRenaming(const Instruction& x) {
  return x.Is(Op::kGetTupleElement) || x.Is(Op::kReshape);
}

// The same for a whole fused computation, or 1 unless it is a row kernel within the limits.
int64_t RowsOfKernel(const Computation& fused, const RowLimits& limits);

}  // namespace hlorun
