// Attention, in a wide sense: a dot of queries and keys gives scores, elementwise ops and
// reductions along the keys make weights of them, and a second dot sums values by those. Each
// query's row needs no other, so a kernel can keep all scores to itself.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "passes/fuse/tensor_products.h"

namespace hlorun {

struct Attention {
  DotSide queries() const { return {*scores, query_operand}; }
  DotSide keys() const { return {*scores, 1 - query_operand}; }
  DotSide weights() const { return {*weighted_sum, weights_operand}; }
  DotSide values() const { return {*weighted_sum, 1 - weights_operand}; }

  int64_t batch_count() const { return keys().SizeOf(keys().batch); }
  int64_t query_count() const { return queries().SizeOf(queries().free); }
  int64_t key_count() const { return scores->dims()[key_dimension]; }
  // Of a key or of a value, whichever has more elements.
  int64_t head_size() const {
    return std::max(keys().SizeOf(keys().contracted), values().SizeOf(values().free));
  }
  // Whether a member has one element for each query, and not one for each score.
  bool IsOfRow(const Instruction* x) const {
    return orders.contains(x) && !Contains(orders.at(x), key_dimension);
  }

  Instruction *scores, *weighted_sum = nullptr;
  int64_t query_operand, weights_operand = 0;
  int64_t key_dimension;  // of the scores
  Operands members;       // both dots and all between them, in the computation's order
  // For each member but the last dot: the dimensions of the scores that its elements run through,
  // from major to minor, with those of size 1 left out.
  absl::flat_hash_map<const Instruction*, Dims> orders;
};

// The attention whose scores `dot` makes, if nothing else reads them or the weights, and tensor
// cores can do both dots. `users` are those of its computation.
std::optional<Attention> AttentionFrom(Instruction& dot, const std::vector<Operands>& users);

// Empty unless `fused` is one attention, with elemental ops before it. Its results are the weighted
// sum, perhaps transposed or reshaped, and any values of rows.
std::optional<Attention> AttentionOfKernel(const Computation& fused);

}  // namespace hlorun
