// What hlorun refuses to read, with status 2. Each limit is far above real modules, and keeps some
// recursion, product or expansion within bounds. docs/limits.md lists them for users.
#pragma once

#include <cstdint>

namespace hlorun {

inline constexpr int64_t kMaxRank = 64;
// Leaves room for offsets in bytes, and for sums of them, in 64 bits.
inline constexpr int64_t kMaxElements = int64_t{1} << 52;

// In the replica groups of one collective.
inline constexpr int64_t kMaxDevices = 1 << 20;

// Of tuples, literals and brackets. The parsers recurse, as does everything that walks a shape.
inline constexpr int kMaxNesting = 200;
// Passes and backends recurse from caller to callee.
inline constexpr int kMaxCallDepth = 1000;

// A few lines that each use the one before twice stand for exponentially much. These bound the
// instructions with every call written out, and the parts of the shapes that are left to inference.
inline constexpr int64_t kMaxExpandedInstructions = int64_t{1} << 24;
inline constexpr int64_t kMaxInferredShapeParts = int64_t{1} << 21;

// Bytecode refers to what it has said before. With all that spelled out, it may be this much
// larger.
inline constexpr uint64_t kMaxSpelledBytes = 1 << 24, kMaxSpelledBytesPerByte = 256;

}  // namespace hlorun
