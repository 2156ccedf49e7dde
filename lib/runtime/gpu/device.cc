#include "runtime/gpu/device.h"

#include <vector>

#include "support/error.h"

namespace hlorun {

namespace {

DriverApi OpenDriver(const Platform& platform) {
  if (const std::optional<DriverApi> driver = platform.driver()) return *driver;
  MachineFailure(
      "--backend=gpu needs NVIDIA's driver, and libcuda.so.1 was not found. "
      "--backend=gpu-sim runs the same kernels without a GPU");
}

}  // namespace

Device::Device(const Platform& platform) : driver_(OpenDriver(platform)) {
  Require(driver_.cuInit(0), "find a GPU (--backend=gpu-sim needs none)");
  Require(driver_.cuDeviceGet(&device_, 0), "open the GPU");
  CUcontext context = nullptr;
  Require(driver_.cuDevicePrimaryCtxRetain(&context, device_), "create a context");
  Require(driver_.cuCtxSetCurrent(context), "enter the context");
  Require(driver_.cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING), "create a stream");
}

// Failures here could only repeat one that has been reported.
Device::~Device() {
  if (module_ != nullptr) driver_.cuModuleUnload(module_);
  driver_.cuStreamDestroy(stream_);
  driver_.cuDevicePrimaryCtxRelease(device_);
}

void Device::Require(CUresult result, std::string_view action, std::string_view object) const {
  if (result == CUDA_SUCCESS) return;
  const char* reason = nullptr;
  driver_.cuGetErrorString(result, &reason);
  const std::string message =
      fmt::format("cannot {}{}: {} (CUDA error {})", action, object,
                  reason != nullptr ? reason : "unknown", static_cast<int>(result));
  const bool is_our_fault = result == CUDA_ERROR_ILLEGAL_ADDRESS ||
                            result == CUDA_ERROR_MISALIGNED_ADDRESS ||
                            result == CUDA_ERROR_LAUNCH_FAILED ||
                            result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_INVALID_PTX;
  if (is_our_fault) Bug(message);
  MachineFailure("{}", message);
}

std::string Device::Name() const {
  std::array<char, 256> name{};
  Require(driver_.cuDeviceGetName(name.data(), name.size(), device_), "query the GPU");
  return name.data();
}

std::string Device::Architecture() const {
  int major = 0, minor = 0;
  Require(
      driver_.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device_),
      "query the GPU");
  Require(
      driver_.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device_),
      "query the GPU");
  return fmt::format("sm_{}{}", major, minor);
}

int64_t Device::MemoryBytes() const {
  size_t bytes = 0;
  Require(driver_.cuDeviceTotalMem(&bytes, device_), "query the GPU");
  return static_cast<int64_t>(bytes);
}

void Device::LoadModule(const void* image) {
  Require(driver_.cuModuleLoadData(&module_, image), "load the kernels");
}

bool Device::TryLoadModule(const void* image) {
  return driver_.cuModuleLoadData(&module_, image) == CUDA_SUCCESS;
}

CUfunction Device::FindKernel(const std::string& name) const {
  CUfunction kernel = nullptr;
  Require(driver_.cuModuleGetFunction(&kernel, module_, name.c_str()), "find the kernel ", name);
  return kernel;
}

Device::Memory Device::Allocate(int64_t bytes) const {
  CUdeviceptr address = 0;
  Require(driver_.cuMemAlloc(&address, std::max<int64_t>(bytes, 1)),
          fmt::format("allocate {} bytes on the GPU", bytes));
  return {new CUdeviceptr(address), [this](const CUdeviceptr* held) {
            driver_.cuMemFree(*held);
            delete held;
          }};
}

void Device::Upload(std::span<const std::byte> from, CUdeviceptr to) const {
  if (from.empty()) return;
  Require(driver_.cuMemcpyHtoDAsync(to, from.data(), from.size(), stream_), "copy to the GPU");
  Synchronize();
}

void Device::Download(CUdeviceptr from, std::span<std::byte> to) const {
  if (to.empty()) return;
  Require(driver_.cuMemcpyDtoHAsync(to.data(), from, to.size(), stream_), "copy from the GPU");
  Synchronize();
}

void Device::Copy(CUdeviceptr from, CUdeviceptr to, int64_t bytes) const {
  Require(driver_.cuMemcpyDtoDAsync(to, from, bytes, stream_), "copy within the GPU");
}

void Device::Launch(CUfunction kernel, int64_t blocks, int64_t threads,
                    std::span<CUdeviceptr> arguments, std::string_view purpose) const {
  std::vector<void*> parameters;
  for (CUdeviceptr& argument : arguments) parameters.push_back(&argument);
  Require(driver_.cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, 0, stream_, parameters.data(),
                                 nullptr),
          "launch the kernel of ", purpose);
}

void Device::Synchronize() const {
  Require(driver_.cuStreamSynchronize(stream_), "finish the GPU's work");
}

Device::Graph Device::Capture(const std::function<void()>& enqueue) const {
  Require(driver_.cuStreamBeginCapture(stream_, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL),
          "start recording a graph");
  bool is_whole = true;
  try {
    enqueue();
  } catch (const Error&) {
    is_whole = false;  // it will fail again, and be reported, unless the recording was the cause
  }
  CUgraph graph = nullptr;
  CUgraphExec ready = nullptr;
  if (driver_.cuStreamEndCapture(stream_, &graph) != CUDA_SUCCESS) return nullptr;
  is_whole = is_whole && driver_.cuGraphInstantiateWithFlags(&ready, graph, 0) == CUDA_SUCCESS;
  Require(driver_.cuGraphDestroy(graph), "free a graph");
  return is_whole ? Graph(ready, driver_.cuGraphExecDestroy) : nullptr;
}

void Device::Launch(const Graph& graph) const {
  Require(driver_.cuGraphLaunch(graph.get(), stream_), "launch a graph");
}

}  // namespace hlorun
