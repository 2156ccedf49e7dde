#include <sys/mman.h>

#include <bit>
#include <cstring>
#include <map>
#include <span>

#include "runtime/gpu/simulator/machine.h"

namespace hlorun::simulator {
namespace {

constexpr int64_t kGuardBytes = 64 << 10;
constexpr int64_t kAlignment = 256;
constexpr int kPoison = 0xff;  // a NaN in every float type that has infinities

Memory& DeviceMemory() { return CurrentMachine().memory; }

void Protect(std::span<std::byte> pages) {
  mprotect(pages.data(), pages.size(), DeviceMemory().is_open ? PROT_READ | PROT_WRITE : PROT_NONE);
}

}  // namespace

CUresult Allocate(CUdeviceptr* address, size_t size) {
  if (size == 0) return Refuse(CUDA_ERROR_INVALID_VALUE, "an allocation of no bytes");
  const auto bytes = static_cast<int64_t>(size);
  const int64_t usable = RoundUp(bytes, kGuardBytes), total = usable + 2 * kGuardBytes;
  void* mapping =
      CurrentMachine().fault == SimulatedFault::kAllocation
          ? MAP_FAILED
          : mmap(nullptr, total, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return Refuse(CUDA_ERROR_OUT_OF_MEMORY, "out of memory");
  const std::span<std::byte> pages(static_cast<std::byte*>(mapping) + kGuardBytes, usable);
  std::memset(pages.data(), kPoison, pages.size());
  mprotect(mapping, total, PROT_NONE);
  Protect(pages);
  *address = std::bit_cast<CUdeviceptr>(pages.last(RoundUp(bytes, kAlignment)).data());
  DeviceMemory().allocations[*address] = {bytes, pages};
  return CUDA_SUCCESS;
}

CUresult Free(CUdeviceptr address) {
  const auto entry = DeviceMemory().allocations.extract(address);
  if (entry.empty()) return Refuse(CUDA_ERROR_INVALID_VALUE, "this was not allocated");
  munmap(entry.mapped().pages.data() - kGuardBytes, entry.mapped().pages.size() + 2 * kGuardBytes);
  return CUDA_SUCCESS;
}

void SetMemoryOpen(bool is_open) {
  if (std::exchange(DeviceMemory().is_open, is_open) == is_open) return;
  for (const auto& [address, allocation] : DeviceMemory().allocations) Protect(allocation.pages);
}

bool IsAllocated(const void* address, int64_t bytes) {
  const auto first = std::bit_cast<CUdeviceptr>(address);
  const auto after = DeviceMemory().allocations.upper_bound(first);
  return after != DeviceMemory().allocations.begin() &&
         first + bytes <= std::prev(after)->first + std::prev(after)->second.bytes;
}

Literal ViewOf(const void* address, const Shape& shape) {
  auto* bytes = static_cast<std::byte*>(const_cast<void*>(address));
  return {shape,
          {std::shared_ptr<std::byte>(), IsAllocated(address, shape.bytes()) ? bytes : nullptr}};
}

}  // namespace hlorun::simulator
