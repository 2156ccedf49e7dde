#pragma once

#include <optional>

#include "ir/module.h"

namespace hlorun {

// An element of a loop's state that counts up by a constant, from one constant to another.
struct LoopCounter {
  int64_t index;
  int64_t first, step, trips;

  int64_t last() const { return first + (trips - 1) * step; }
};

// The loop's ops may have been fused.
std::optional<LoopCounter> CounterOf(const Instruction& loop);
std::optional<int64_t> TripCount(const Instruction& loop);

}  // namespace hlorun
