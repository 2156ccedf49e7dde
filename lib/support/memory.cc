#include "support/memory.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <cstdlib>
#include <fstream>

#include "support/arithmetic.h"
#include "support/error.h"

namespace hlorun {

int64_t AvailableMemory() {
  static const int64_t bytes = [] {
    int64_t kibibytes = INT64_MAX / 1024, group_limit = 0;
    std::ifstream summary("/proc/meminfo");
    for (std::string word; summary >> word && !(word == "MemAvailable:" && summary >> kibibytes);) {
    }
    if (!(std::ifstream("/sys/fs/cgroup/memory.max") >> group_limit)) group_limit = INT64_MAX;
    rlimit own{};
    getrlimit(RLIMIT_AS, &own);
    return static_cast<int64_t>(
        std::min<uint64_t>(std::min(group_limit, 1024 * kibibytes), own.rlim_cur));
  }();
  return bytes;
}

std::shared_ptr<std::byte> AllocateBytes(int64_t size) {
  // Huge pages spare a large array most of its page faults and TLB misses.

  const int64_t alignment = size >= kHugePage ? kHugePage : kBufferAlignment;
  const int64_t padded = RoundUp(size + 2 * kBufferSlack, alignment);
  auto* bytes = static_cast<std::byte*>(std::aligned_alloc(alignment, padded));
  if (bytes == nullptr) MachineFailure("not enough memory for a buffer of {} bytes", size);
  if (alignment == kHugePage) madvise(bytes, size + 2 * kBufferSlack, MADV_HUGEPAGE);
  return {bytes + kBufferSlack, [](std::byte* data) { std::free(data - kBufferSlack); }};
}

void TouchPages(std::byte* bytes, int64_t size) {
  constexpr int64_t kPage = 4096;
  for (int64_t at = 0; at < size; at += kPage) bytes[at] = {};
}

}  // namespace hlorun
