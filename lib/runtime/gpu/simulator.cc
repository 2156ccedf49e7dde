#include "runtime/gpu/simulator.h"

#include <sys/mman.h>

#include <cstring>
#include <map>

#include "ir/dims.h"
#include "runtime/cpu/thread_pool.h"

namespace hlorun {
namespace {

constexpr int64_t kGuardBytes = 64 << 10;
constexpr int64_t kAllocationAlignment = 256;
constexpr int kPoison = 0xff;  // a NaN in every float type that has infinities

struct Allocation {
  int64_t bytes;
  std::byte* mapping;
  int64_t mapping_bytes;
};

std::map<CUdeviceptr, Allocation>& Allocations() {
  static std::map<CUdeviceptr, Allocation> allocations;
  return allocations;
}

// Null unless all the bytes lie in one allocation.
void* OnHost(CUdeviceptr address, size_t bytes) {
  const auto after = Allocations().upper_bound(address);
  if (after == Allocations().begin()) return nullptr;
  const auto& [start, allocation] = *std::prev(after);
  return address + bytes <= start + allocation.bytes ? std::bit_cast<void*>(address) : nullptr;
}

CUresult Allocate(CUdeviceptr* address, size_t size) {
  if (size == 0) return CUDA_ERROR_INVALID_VALUE;
  const auto bytes = static_cast<int64_t>(size);
  const int64_t usable = RoundUp(bytes, kGuardBytes), total = usable + 2 * kGuardBytes;
  auto* mapping =
      static_cast<std::byte*>(mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (mapping == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
  if (mprotect(mapping + kGuardBytes, usable, PROT_READ | PROT_WRITE) != 0) {
    munmap(mapping, total);
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  std::byte* start = mapping + kGuardBytes + usable - RoundUp(bytes, kAllocationAlignment);
  std::memset(start, kPoison, RoundUp(bytes, kAllocationAlignment));
  *address = std::bit_cast<CUdeviceptr>(start);
  Allocations()[*address] = {bytes, mapping, total};
  return CUDA_SUCCESS;
}

CUresult Free(CUdeviceptr address) {
  const auto entry = Allocations().extract(address);
  if (entry.empty()) return CUDA_ERROR_INVALID_VALUE;
  munmap(entry.mapped().mapping, entry.mapped().mapping_bytes);
  return CUDA_SUCCESS;
}

CUresult Copy(void* to, const void* from, size_t bytes) {
  const int64_t distance = std::abs(std::bit_cast<int64_t>(to) - std::bit_cast<int64_t>(from));
  if (to == nullptr || from == nullptr || std::cmp_less(distance, bytes))
    return CUDA_ERROR_INVALID_VALUE;
  std::memcpy(to, from, bytes);
  return CUDA_SUCCESS;
}

CUresult Launch(CUfunction function, unsigned blocks, unsigned grid_y, unsigned grid_z,
                unsigned threads, unsigned block_y, unsigned block_z, unsigned, CUstream,
                void** parameters, void**) {
  constexpr int64_t kMostThreads = 1024, kMostParameters = 32764 / sizeof(CUdeviceptr);
  const auto& kernel = *reinterpret_cast<const SimulatedKernel*>(function);
  if (grid_y * grid_z * block_y * block_z != 1) return CUDA_ERROR_NOT_SUPPORTED;
  if (blocks == 0 || blocks > INT32_MAX || threads != kernel.block_size || threads > kMostThreads ||
      kernel.parameter_count > kMostParameters) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  ThreadPool::Shared().Run(blocks, [&](int64_t first, int64_t end, int64_t) {
    for (int64_t block = end - 1; block >= first; --block) {
      for (auto thread = static_cast<int32_t>(threads) - 1; thread >= 0; --thread) {
        kernel.run(parameters, static_cast<int32_t>(block), thread);
      }
    }
  });
  return CUDA_SUCCESS;
}

CUresult FindKernel(CUfunction* function, CUmodule module, const char* name) {
  auto& image = *reinterpret_cast<SimulatedImage*>(module);
  const auto kernel = image.find(name);
  if (kernel == image.end()) return CUDA_ERROR_NOT_FOUND;
  *function = reinterpret_cast<CUfunction>(&kernel->second);
  return CUDA_SUCCESS;
}

// It is an sm_90.
CUresult GetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  if (attribute != CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR &&
      attribute != CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) {
    return CUDA_ERROR_NOT_SUPPORTED;
  }
  *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : 0;
  return CUDA_SUCCESS;
}

}  // namespace

const Driver& SimulatedDriver() {
  constexpr auto kSucceed = [](auto...) { return CUDA_SUCCESS; };
  static const Driver driver = {
      .cuInit = kSucceed,
      .cuGetErrorString =
          [](CUresult result, const char** text) {
            *text =
                result == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : "gpu-sim refused the call";
            return CUDA_SUCCESS;
          },
      .cuDeviceGet = kSucceed,
      .cuDeviceGetAttribute = GetAttribute,
      .cuDevicePrimaryCtxRetain = kSucceed,
      .cuDevicePrimaryCtxRelease = kSucceed,
      .cuCtxSetCurrent = kSucceed,
      .cuStreamCreate = kSucceed,
      .cuStreamDestroy = kSucceed,
      .cuStreamSynchronize = kSucceed,
      .cuMemAlloc = Allocate,
      .cuMemFree = Free,
      .cuMemcpyHtoDAsync = [](CUdeviceptr to, const void* from, size_t bytes,
                              CUstream) { return Copy(OnHost(to, bytes), from, bytes); },
      .cuMemcpyDtoHAsync = [](void* to, CUdeviceptr from, size_t bytes,
                              CUstream) { return Copy(to, OnHost(from, bytes), bytes); },
      .cuMemcpyDtoDAsync =
          [](CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream) {
            return Copy(OnHost(to, bytes), OnHost(from, bytes), bytes);
          },
      .cuModuleLoadData =
          [](CUmodule* module, const void* image) {
            *module = static_cast<CUmodule>(const_cast<void*>(image));
            return CUDA_SUCCESS;
          },
      .cuModuleUnload = kSucceed,
      .cuModuleGetFunction = FindKernel,
      .cuLaunchKernel = Launch,
  };
  return driver;
}

}  // namespace hlorun
