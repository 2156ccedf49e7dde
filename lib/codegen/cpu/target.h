#pragma once

#include "codegen/kernel/expr.h"
#include "codegen/llvm/compiler.h"

namespace hlorun::codegen::cpu {

// The most elements that are treated as separate scalars.
inline constexpr int64_t kMostScalars = 8;

// All that the schedules know of the processor. The cache and the threads never affect a result's
// bits.
struct Target {
  int64_t vector_bytes = 16;
  int64_t vector_registers = 16;
  int64_t cache_bytes = 256 << 10;  // of one core's second level
  int64_t threads = 1;

  static Target Of(const Machine& machine, int64_t threads);

  // Narrower types get no more lanes, since most arithmetic on them is done in 32 bits.
  int64_t LanesOf(Rep rep) const { return vector_bytes / std::max<int64_t>(ByteWidth(rep), 4); }
};

}  // namespace hlorun::codegen::cpu
