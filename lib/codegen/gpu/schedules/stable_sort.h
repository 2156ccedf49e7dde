// The sort that the GPU's schedules are built on.
#pragma once

#include "codegen/gpu/schedules/schedules.h"

namespace hlorun::codegen::gpu {

// Two arrays of `lines` by `length`: the keys in order, and the position in its line that each came
// from.
struct SortedKeys {
  Expr keys, origins;
};

struct SortSize {
  int64_t lines, length;  // the length fits an s32
  int key_bits;
};

// Keys are unsigned integers.
SortedKeys AddStableSort(Routine& routine, Sorter sorter, const SortSize& size,
                         absl::FunctionRef<Expr(Expr line, Expr position)> key);

}  // namespace hlorun::codegen::gpu
