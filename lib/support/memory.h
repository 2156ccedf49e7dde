#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace hlorun {

// Enough for the widest vector and for a cache line.
inline constexpr int64_t kBufferAlignment = 64;

inline constexpr int64_t kHugePage = 2 << 20;
// Readable bytes on each side of an allocation, so that a vector load may hang over either end.
inline constexpr int64_t kBufferSlack = 256;

// What the process could take without swapping, within its own limit and its control group's, when
// this was first asked. So what hlorun has allocated since still counts as available.
int64_t AvailableMemory();

// Uninitialized and aligned. Fails with status 4 when the machine has not got that much.
std::shared_ptr<std::byte> AllocateBytes(int64_t size);

// Has the system supply the pages now. The contents become arbitrary.
void TouchPages(std::byte* bytes, int64_t size);

}  // namespace hlorun
