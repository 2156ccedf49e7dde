// Index arithmetic. An index is kept as a sum of terms with constant coefficients, and a division
// is undone wherever ranges allow, so that a schedule can read strides off the result.
#pragma once

#include <optional>

#include "codegen/kernel/expr.h"

namespace hlorun::codegen {

// Both round toward negative infinity.
inline Expr FloorDiv(Expr x, int64_t divisor) {
  return Make(Code::kFloorDiv, Rep::kIndex, {x}, {divisor});
}
inline Expr Mod(Expr x, int64_t divisor) { return Make(Code::kMod, Rep::kIndex, {x}, {divisor}); }
inline Expr InRange(Expr x, int64_t size) { return (x >= 0) & (x < size); }

// Row-major. The first index of Unflatten is not reduced, so it may be out of range if `position`
// is.
Expr Flatten(Pool& pool, const Exprs& index, const Dims& sizes);
Exprs Unflatten(Expr position, const Dims& sizes);

// How much `index` grows when `variable` does by one, if that is a constant.
std::optional<int64_t> StrideAlong(Expr index, Expr variable);
// The same from one lane to the next.
std::optional<int64_t> LaneStride(Expr index);

// An index as what all its lanes share, and a constant for each.
struct LaneOffsets {
  Expr shared;
  Dims offsets;
};
std::optional<LaneOffsets> OffsetsOfLanes(Expr index);

// The largest divisor of `most` that `index` is known to be a multiple of.
int64_t KnownAlignment(Expr index, int64_t most);

// Up to this stride, the lanes of a load are picked out of a wider one.
inline constexpr int64_t kLargestShuffledStride = 4;

// For Make: a simpler form of a node that computes with indices, if there is one.
Expr SimplifyIndexing(const Node& node);
Range RangeOf(const Node& node);

}  // namespace hlorun::codegen
