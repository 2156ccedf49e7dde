#pragma once

#include "ir/scanner.h"
#include "ir/shape.h"

namespace hlorun {

inline constexpr int64_t kMaxRank = 64;
// Leaves room for offsets in bytes, and for sums of them, in 64 bits.
inline constexpr int64_t kMaxElements = int64_t{1} << 52;

// Whether a shape, rather than a name, comes next.
bool AtShape(Scanner& scanner);
Shape ParseShape(Scanner& scanner);

// "f32[2,3]", and the "{1,0}" that may follow it.
Shape ParseTypeAndDims(Scanner& scanner);
void ParseLayout(Scanner& scanner, Shape& shape);

}  // namespace hlorun
