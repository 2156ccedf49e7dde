#pragma once

#include "codegen/kernel/expr.h"
#include "codegen/llvm/compiler.h"
#include "codegen/options.h"

namespace hlorun::codegen::cpu {

// The most elements that are treated as separate scalars.
inline constexpr int64_t kMostScalars = 8;
inline constexpr int64_t kLineBytes = 64;  // of a cache

// All that the schedules know of the processor. The cache and the threads never affect a result's
// bits.
struct Target {
  int64_t vector_bytes = 16;
  int64_t vector_registers = 16;
  bool multiplies_bytes = false;    // has VNNI
  bool multiplies_bf16 = false;     // in pairs, faster than as f32
  int64_t cache_bytes = 256 << 10;  // of one core's second level
  int64_t threads = 1;
  int64_t fewest_streamed_bytes = 1 << 20;  // of a factor that comes from memory as it is used
  int64_t deepest_panel = 640;              // of a product
  int64_t fewest_banded_rows = 64;          // of a reduction down columns
  int64_t most_ranked_vectors = 8;    // of a line that is sorted by rank, for each byte of a key
  double least_paired_work = 200000;  // of a map that takes two vectors at a time
  double least_unrolled_work = 2e6;   // of a product that takes several steps at a time
  int64_t fewest_uncached_bytes = 16 << 20;  // of a result that is stored past the caches
  bool follows_mask = false;                 // in a row kernel: an earlier product had one

  static Target Of(const Machine& machine, int64_t threads, const CodeOptions& options);

  // Most arithmetic on narrower types is done in 32 bits.
  int64_t LanesOf(Rep rep) const { return vector_bytes / std::max<int64_t>(ByteWidth(rep), 4); }
};

}  // namespace hlorun::codegen::cpu
