#include "runtime/cpu/host_device.h"

#include "support/memory.h"

namespace hlorun {

void HostDevice::Prefault(const Dims& sizes) {
  const std::scoped_lock lock(mutex_);
  prefault_thread_.reset();
  spares_.clear();
  for (const int64_t bytes : sizes) {
    if (bytes >= kHugePage && threads_.size() > 1) spares_.emplace(bytes, AllocateBytes(bytes));
  }
  if (spares_.empty()) return;
  prefault_thread_.emplace([this] {
    for (const auto& [bytes, memory] : spares_) TouchPages(memory.get(), bytes);
  });
}

std::shared_ptr<std::byte> HostDevice::Allocate(int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (!spares_.contains(bytes)) return AllocateBytes(bytes);
  prefault_thread_.reset();
  return std::move(spares_.extract(bytes).mapped());
}

void HostDevice::Copy(const std::byte* from, std::byte* to, int64_t bytes) {
  constexpr int64_t kBytesPerTask = 64 << 10;
  threads_.Run(CeilDiv(bytes, kBytesPerTask), [&](int64_t first, int64_t end, int64_t) {
    const int64_t start = first * kBytesPerTask;
    std::copy(from + start, from + std::min(end * kBytesPerTask, bytes), to + start);
  });
}

DeviceBuffers HostDevice::Upload(std::span<const Literal> leaves, DeviceBuffers) {
  DeviceBuffers buffers;
  for (const Literal& leaf : leaves) buffers.push_back({leaf.shape(), leaf.shared_data()});
  return buffers;
}

void HostDevice::Fill(const DeviceBuffers& buffers,
                      const std::function<void(std::span<Literal>)>& fill) {
  std::vector<Literal> views;
  for (const DeviceBuffer& buffer : buffers) views.push_back(Download(buffer));
  fill(views);
}

}  // namespace hlorun
