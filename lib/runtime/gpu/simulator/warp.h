// The instructions that the threads of a warp carry out together.
#pragma once

#include <span>

#include "runtime/gpu/simulator/simulator.h"

namespace hlorun::simulator {

inline constexpr int64_t kWarpSize = 32;

// Each thread has put its arguments in its context, and finds its results there.
void PerformInWarp(Primitive instruction, int architecture,
                   std::span<ThreadContext, kWarpSize> warp);

}  // namespace hlorun::simulator
