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
  void* bytes = std::aligned_alloc(alignment, RoundUp(std::max<int64_t>(size, 1), alignment));
  if (bytes == nullptr) MachineFailure("not enough memory for a buffer of {} bytes", size);
  if (alignment == kHugePage) madvise(bytes, size, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(bytes), std::free};
}

}  // namespace hlorun
