// How elements lie in a CPU's registers and caches.
#pragma once

#include "codegen/kernel/expr.h"
#include "target/target.h"

namespace hlorun::codegen::cpu {

// The most elements that are treated as separate scalars.
inline constexpr int64_t kMostScalars = 8;
inline constexpr int64_t kLineBytes = 64;  // of a cache

// Most arithmetic on narrower types is done in 32 bits.
inline int64_t LanesOf(const Target& target, Rep rep) {
  return target.vector_bytes / std::max<int64_t>(ByteWidth(rep), 4);
}

}  // namespace hlorun::codegen::cpu
