#include "runtime/gpu/gpu_device.h"

namespace hlorun {
namespace {

std::span<std::byte> BytesOf(const Literal& leaf) {
  return {leaf.data(), static_cast<size_t>(leaf.shape().bytes())};
}

}  // namespace

GpuDevice::GpuDevice(const Backend& backend, Platform platform,
                     std::shared_ptr<ProcessGroup> processes)
    : Device(backend, std::move(processes)),
      platform_(std::move(platform)),
      context_(platform_),
      libraries_(std::in_place, platform_, context_) {}

GpuDevice::~GpuDevice() {
  const ScopedContext scope(context_);
  libraries_.reset();
}

std::shared_ptr<const GpuDevice::Resident> GpuDevice::ResidentOf(
    const void* program, const std::function<Resident()>& load) {
  std::erase_if(residents_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<const Resident> resident = residents_[program].lock();
  if (!resident) residents_[program] = resident = std::make_shared<const Resident>(load());
  return resident;
}

GpuDevice& GpuDevice::OtherCard(int distance) {
  std::unique_ptr<GpuDevice>& card = other_cards_[distance];
  if (!card)
    card = std::make_unique<GpuDevice>(backend(),
                                       platform_.of_card(platform_.device_number + distance));
  return *card;
}

std::shared_ptr<std::byte> GpuDevice::Allocate(int64_t bytes) {
  const CudaContext::Memory memory = context_.Allocate(bytes);
  return {memory, static_cast<std::byte*>(AsPointer(*memory))};
}

// Small ones share a slab, since each allocation takes the driver long.
std::shared_ptr<std::byte> GpuDevice::AllocateResult(int64_t bytes) {
  constexpr int64_t kLargestPiece = 4 << 10, kSlabBytes = 256 << 10;
  if (bytes > kLargestPiece) return Allocate(bytes);
  const ScopedContext scope(context_);
  bytes = RoundUp(std::max<int64_t>(bytes, 1), kDeviceAlignment);
  if (slab_bytes_left_ < bytes) {
    slab_ = Allocate(kSlabBytes);
    slab_bytes_left_ = kSlabBytes;
  }
  return {slab_.get() + (slab_bytes_left_ -= bytes), [slab = slab_](std::byte*) {}};
}

// They share one allocation likewise.
DeviceBuffers GpuDevice::Upload(std::span<const Literal> leaves, DeviceBuffers buffers) {
  const bool is_free = !buffers.empty() && buffers[0].memory.use_count() == std::ssize(buffers);
  if (!is_free || !std::ranges::equal(leaves, buffers, {}, &Literal::shape, &DeviceBuffer::shape)) {
    buffers.clear();
    int64_t bytes = 0;
    for (const Literal& leaf : leaves) bytes += RoundUp(leaf.shape().bytes(), kDeviceAlignment);
    const std::shared_ptr<std::byte> memory = Allocate(bytes);
    for (int64_t offset = 0; const Literal& leaf : leaves) {
      buffers.push_back({leaf.shape(), {memory, memory.get() + offset}});
      offset += RoundUp(leaf.shape().bytes(), kDeviceAlignment);
    }
  }
  Write(leaves, buffers);
  return buffers;
}

Literal GpuDevice::Download(const DeviceBuffer& buffer) {
  Literal leaf(buffer.shape);
  context_.Download(AsAddress(buffer.memory.get()), BytesOf(leaf));
  return leaf;
}

void GpuDevice::Fill(const DeviceBuffers& buffers,
                     const std::function<void(std::span<Literal>)>& fill) {
  std::vector<Literal> leaves;
  for (const DeviceBuffer& buffer : buffers) leaves.emplace_back(buffer.shape);
  fill(leaves);
  Write(leaves, buffers);
}

void GpuDevice::Write(std::span<const Literal> leaves, const DeviceBuffers& buffers) {
  for (size_t i = 0; i < leaves.size(); ++i)
    context_.Upload(BytesOf(leaves[i]), AsAddress(buffers[i].memory.get()));
}

}  // namespace hlorun
