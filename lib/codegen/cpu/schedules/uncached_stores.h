// A plain store first fetches the cache line that it replaces. That is wasted on a result which the
// cache will not keep anyway.
#pragma once

#include "codegen/cpu/schedules/vectors.h"

namespace hlorun::codegen::cpu {

// Whether a map's stores should go straight to memory.
bool OutgrowsCache(const Formula& map, const VectorAxis& vectors, const Target& target);

}  // namespace hlorun::codegen::cpu
