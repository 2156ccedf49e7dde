// Work on the one stream happens at once, unless a graph is being recorded.
#include <cstring>

#include "runtime/gpu/context.h"
#include "runtime/gpu/libraries/operation.h"
#include "runtime/gpu/simulator/machine.h"
#include "support/memory.h"

namespace hlorun::simulator {
namespace {

// A CUdevice is a place in this list. With no machine, it lists nothing new.
std::shared_ptr<Machine> Listed(CUdevice& device, const std::shared_ptr<Machine>& added = nullptr) {
  static std::mutex mutex;
  static std::vector<std::weak_ptr<Machine>> machines;
  const std::scoped_lock lock(mutex);
  if (added) {
    device = static_cast<CUdevice>(machines.size());
    machines.push_back(added);
  }
  return machines[device].lock();
}

thread_local CUdevice visible_device = 0;

Stream& TheStream() { return CurrentMachine().stream; }

CUresult Copy(CUstream stream, void* to, const void* from, size_t size, bool is_to_device,
              bool is_from_device) {
  const auto bytes = static_cast<int64_t>(size);
  if (IsAllocated(to, bytes) != is_to_device || IsAllocated(from, bytes) != is_from_device ||
      std::abs(std::bit_cast<int64_t>(to) - std::bit_cast<int64_t>(from)) < bytes) {
    return Refuse(CUDA_ERROR_INVALID_VALUE,
                  "a copy outside its buffers, or between overlapping ones");
  }
  const auto submit = [&] {
    return Submit(stream, [=] {
      std::memcpy(to, from, size);
      return CUDA_SUCCESS;
    });
  };
  return is_to_device && is_from_device ? submit()
                                        : Unrecorded("a copy of the host's memory", submit);
}

CUresult Fill(CUdeviceptr first, unsigned char value, size_t size, CUstream stream) {
  if (!IsAllocated(AsPointer(first), static_cast<int64_t>(size)))
    return Refuse(CUDA_ERROR_INVALID_VALUE, "a fill outside its buffer");
  return Submit(stream, [=] {
    std::memset(AsPointer(first), value, size);
    return CUDA_SUCCESS;
  });
}

CUresult Launch(CUfunction function, unsigned blocks, unsigned grid_y, unsigned grid_z,
                unsigned threads, unsigned block_y, unsigned block_z, unsigned dynamic_shared_bytes,
                CUstream stream, void** parameters, void**) {
  constexpr int64_t kMostThreads = 1024, kMostParameters = 32764 / sizeof(CUdeviceptr),
                    kMostSharedBytes = 48 << 10;
  const auto& kernel = *reinterpret_cast<const Kernel*>(function);
  if (grid_y * grid_z * block_y * block_z != 1)
    return Refuse(CUDA_ERROR_NOT_SUPPORTED, "only x is simulated");
  if (blocks == 0 || blocks > INT32_MAX || threads != kernel.block_size || threads > kMostThreads ||
      kernel.parameter_count > kMostParameters ||
      dynamic_shared_bytes > kernel.most_dynamic_shared_bytes ||
      kernel.shared_bytes > kMostSharedBytes) {
    return Refuse(CUDA_ERROR_INVALID_VALUE, "the launch is past the hardware's limits");
  }
  std::vector<void*> values(kernel.parameter_count);
  std::transform(parameters, parameters + values.size(), values.begin(),
                 [](void* place) { return AsPointer(*static_cast<CUdeviceptr*>(place)); });
  return Submit(stream, [=, &kernel] {
    return RunKernel(kernel, blocks, kernel.shared_bytes + dynamic_shared_bytes, values.data());
  });
}

CUresult FindKernel(CUfunction* function, CUmodule module, const char* name) {
  auto& image = *reinterpret_cast<Image*>(module);
  const auto kernel = image.find(name);
  if (kernel == image.end()) return Refuse(CUDA_ERROR_NOT_FOUND, "there is none of that name");
  *function = reinterpret_cast<CUfunction>(&kernel->second);
  return CUDA_SUCCESS;
}

CUresult SetKernelAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
    return Refuse(CUDA_ERROR_NOT_SUPPORTED, "this attribute is not simulated");
  if (value > MostSharedBytes(CurrentMachine().architecture))
    return Refuse(CUDA_ERROR_INVALID_VALUE, "this GPU has less");
  reinterpret_cast<Kernel*>(function)->most_dynamic_shared_bytes = value;
  return CUDA_SUCCESS;
}

CUresult GetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  if (attribute != CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR &&
      attribute != CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) {
    return Refuse(CUDA_ERROR_NOT_SUPPORTED, "this attribute is not simulated");
  }
  const int architecture = Listed(device)->architecture;
  *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? architecture / 10
                                                                     : architecture % 10;
  return CUDA_SUCCESS;
}

CUresult Synchronize(CUstream) {
  return Unrecorded("waiting", [] {
    SetMemoryOpen(false);
    return std::exchange(TheStream().is_spoiled, false) ? CUDA_ERROR_LAUNCH_FAILED : CUDA_SUCCESS;
  });
}

}  // namespace

bool IsCapturing() { return TheStream().recording != nullptr; }

CUresult Unrecorded(const char* action, const std::function<CUresult()>& work) {
  if (!IsCapturing()) return work();
  TheStream().is_spoiled = true;
  return Refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                std::string(action) + " during graph capture");
}

CUresult Submit(CUstream stream, std::function<CUresult()> work) {
  if (stream != reinterpret_cast<CUstream>(&TheStream()))
    return Refuse(CUDA_ERROR_INVALID_VALUE, "work on another stream");
  if (IsCapturing()) {
    TheStream().recording->work.push_back(std::move(work));
    return CUDA_SUCCESS;
  }
  SetMemoryOpen(true);
  return work();
}

DriverApi Driver(const std::shared_ptr<Machine>& machine) {
  Listed(visible_device, machine);
  constexpr auto kSucceed = [](auto...) { return CUDA_SUCCESS; };
  DriverApi driver = {
      .cuInit = kSucceed,
      .cuDriverGetVersion = [](int* version) { return Give(version, CUDA_VERSION); },
      .cuGetErrorString = [](CUresult,
                             const char** text) { return Give(text, LastReason().c_str()); },
      .cuDeviceGet = [](CUdevice* device, int) { return Give(device, visible_device); },
      .cuDeviceGetAttribute = GetAttribute,
      .cuDeviceGetName =
          [](char* name, int size, CUdevice device) {  // what is tuned on one is cached under it
            const SimulatedFault fault = Listed(device)->fault;
            *fmt::format_to_n(name, size - 1, "gpu-sim, fault {}", SpellingOf(fault)).out = 0;
            return CUDA_SUCCESS;
          },
      .cuDeviceTotalMem = [](size_t* bytes,
                             CUdevice) { return Give<size_t>(bytes, AvailableMemory()); },
      .cuDeviceGetCount = [](int* count) { return Give(count, Listed(visible_device)->cards); },
      .cuDevicePrimaryCtxRetain =
          [](CUcontext* context, CUdevice device) {
            return Give(context, reinterpret_cast<CUcontext>(Listed(device).get()));
          },
      .cuDevicePrimaryCtxRelease = kSucceed,
      .cuCtxPushCurrent =
          [](CUcontext context) {
            ContextStack().push_back(reinterpret_cast<Machine*>(context));
            return CUDA_SUCCESS;
          },
      .cuCtxPopCurrent =
          [](CUcontext*) {
            ContextStack().pop_back();
            return CUDA_SUCCESS;
          },
      .cuStreamCreate =
          [](CUstream* stream, unsigned) {
            return Give(stream, reinterpret_cast<CUstream>(&TheStream()));
          },
      .cuStreamDestroy = kSucceed,
      .cuStreamSynchronize = Synchronize,
      .cuMemAlloc =
          [](CUdeviceptr* address, size_t size) {
            return Unrecorded("allocating", [&] { return Allocate(address, size); });
          },
      .cuMemFree =
          [](CUdeviceptr address) { return Unrecorded("freeing", [&] { return Free(address); }); },
      .cuMemcpyHtoDAsync =
          [](CUdeviceptr to, const void* from, size_t size, CUstream stream) {
            return Copy(stream, AsPointer(to), from, size, true, false);
          },
      .cuMemcpyDtoHAsync =
          [](void* to, CUdeviceptr from, size_t size, CUstream stream) {
            return Copy(stream, to, AsPointer(from), size, false, true);
          },
      .cuMemcpyDtoDAsync =
          [](CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
            return Copy(stream, AsPointer(to), AsPointer(from), size, true, true);
          },
      .cuModuleLoadData =
          [](CUmodule* module, const void* image) {
            return Unrecorded("loading a module", [&] {
              return Give(module,
                          reinterpret_cast<CUmodule>(new Image(*static_cast<const Image*>(image))));
            });
          },
      .cuModuleUnload =
          [](CUmodule module) {
            delete reinterpret_cast<Image*>(module);
            return CUDA_SUCCESS;
          },
      .cuModuleGetFunction = FindKernel,
      .cuFuncSetAttribute = SetKernelAttribute,
      .cuLaunchKernel = Launch,
      .cuMemsetD8Async = Fill,
  };
  AddGraphFunctions(driver);
  return driver;
}

}  // namespace hlorun::simulator
