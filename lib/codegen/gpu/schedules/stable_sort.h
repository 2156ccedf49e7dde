// The sort that the GPU's schedules are built on.
#pragma once

#include "codegen/gpu/schedules/schedules.h"

namespace hlorun::codegen::gpu {

// Two arrays of `lines` by `length`: the keys in order, and the u32 that went along with each.
struct SortedKeys {
  Expr keys, values;
};

// What goes along with the keys in place of their positions, as u32.
struct Cargo {
  std::function<Expr(Expr line, Expr position)> value;
  Expr from;  // an array that holds those already, if there is one
  Expr to;
};

struct SortSize {
  int64_t lines, length;  // the length fits an s32
  int key_bits;
};

bool IsForCub(Sorter sorter, const SortSize& size);

// Keys are unsigned integers. Only CUB takes a cargo. Without one, each takes along its position in
// its line.
SortedKeys AddStableSort(Routine& routine, Sorter sorter, const SortSize& size,
                         absl::FunctionRef<Expr(Expr line, Expr position)> key,
                         const std::optional<Cargo>& cargo = {});

}  // namespace hlorun::codegen::gpu
