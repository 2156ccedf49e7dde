// What an attention kernel computes, with nothing said of how.
#pragma once

#include "codegen/kernel/formula.h"

namespace hlorun::codegen::gpu {

struct AttentionFormula {
  // A factor of one of the two dots.
  struct Factor {
    Type type;
    Expr bits;
  };

  // What can be found in one pass over the keys, given the totals of earlier passes.
  struct Sweep {
    std::vector<Reduction> reductions;
    bool sums_values = false;
  };

  // With each array in its slot.
  static AttentionFormula Of(Pool& pool, const Computation& fused);

  Axes batch, queries, keys;
  Axes depth, width;  // along a key, and along a value
  Factor query, key, weight, value;
  Expr score, weighted_sum;  // the variables that stand for the two dots' f32 sums
  std::vector<Sweep> sweeps;
  std::vector<Write> writes_of_sums, writes_of_rows;
};

}  // namespace hlorun::codegen::gpu
