#include "ir/memory.h"

#include <sys/mman.h>

#include <cstdlib>

#include "ir/dims.h"
#include "ir/error.h"

namespace hlorun {

std::shared_ptr<std::byte> AllocateBytes(int64_t size) {
  // Huge pages spare a large array most of its page faults and TLB misses.
  constexpr int64_t kHugePage = 2 << 20;
  const int64_t alignment = size >= kHugePage ? kHugePage : kBufferAlignment;
  const int64_t padded = RoundUp(size + 2 * kBufferSlack, alignment);
  auto* bytes = static_cast<std::byte*>(std::aligned_alloc(alignment, padded));
  if (bytes == nullptr) MachineFailure("not enough memory for a buffer of {} bytes", size);
  if (alignment == kHugePage) madvise(bytes, size, MADV_HUGEPAGE);
  return {bytes + kBufferSlack, [](std::byte* data) { std::free(data - kBufferSlack); }};
}

}  // namespace hlorun
