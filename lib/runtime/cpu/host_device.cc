#include "runtime/cpu/host_device.h"

#include "support/memory.h"

namespace hlorun {

HostDevice::Spare::Spare(int64_t bytes)
    : bytes(bytes),
      memory(AllocateBytes(bytes)),
      prefault_thread(std::bind_front(TouchPages, memory.get(), bytes)) {}

void HostDevice::Prefault(int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (bytes >= kHugePage && threads_.size() > 1) spare_.emplace(bytes);
}

std::shared_ptr<std::byte> HostDevice::Allocate(int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (!spare_ || spare_->bytes != bytes) return AllocateBytes(bytes);
  std::shared_ptr<std::byte> memory = spare_->memory;
  spare_.reset();
  return memory;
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
