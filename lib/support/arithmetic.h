// On counts and sizes.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace hlorun {

constexpr int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t RoundUp(int64_t a, int64_t b) { return CeilDiv(a, b) * b; }

// For counts of bytes. The cap is beyond any machine, and leaves room for a few plain additions.
constexpr int64_t CappedSum(int64_t a, int64_t b) { return std::min(a + b, int64_t{1} << 58); }

// The powers of two on either side of a count.
constexpr int64_t CeilPowerOfTwo(int64_t count) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(count)));
}
constexpr int64_t FloorPowerOfTwo(int64_t count) {
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::max<int64_t>(count, 1))));
}

}  // namespace hlorun
