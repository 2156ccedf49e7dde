#include "runtime/gpu/context.h"

#include <vector>

#include "support/error.h"

namespace hlorun {

namespace {

thread_local const CudaContext* current_context = nullptr;

DriverApi OpenDriver(const Platform& platform) {
  if (const std::optional<DriverApi> driver = platform.driver()) return *driver;
  MachineFailure(
      "--backend=gpu needs NVIDIA's driver, and libcuda.so.1 was not found. "
      "--backend=gpu-sim runs the same kernels without a GPU");
}

}  // namespace

// A failure to enter shows in the next call.
ScopedContext::ScopedContext(const CudaContext& context)
    : context_(context), outer_(std::exchange(current_context, &context)) {
  context.opened_.wait();
  context.mutex_.lock();
  if (outer_ != &context) context.driver_.cuCtxPushCurrent(context.context_);
}

ScopedContext::~ScopedContext() {
  if (CUcontext left = nullptr; outer_ != &context_) {
    context_.driver_.cuCtxPopCurrent(&left);
    current_context = outer_;
  }
  context_.mutex_.unlock();
}

CudaContext::CudaContext(const Platform& platform)
    : driver_(OpenDriver(platform)), loop_condition_image_(platform.loop_condition_image) {
  Require(driver_.cuInit(0), "find a GPU (--backend=gpu-sim needs none)");
  Require(driver_.cuDeviceGetCount(&card_count_), "count the GPUs");
  const int number = platform.device_number % std::max(card_count_, 1);
  Require(driver_.cuDeviceGet(&device_, number), "open the GPU");
  opened_ = std::async(std::launch::async, [this] { return Open(); });
}

CUresult CudaContext::Open() {
  CUresult result = driver_.cuDevicePrimaryCtxRetain(&context_, device_);
  if (result == CUDA_SUCCESS) result = driver_.cuCtxPushCurrent(context_);
  if (result != CUDA_SUCCESS) return result;
  result = driver_.cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING);
  CUcontext left = nullptr;
  driver_.cuCtxPopCurrent(&left);
  return result;
}

// Failures here could only repeat one that has been reported.
CudaContext::~CudaContext() {
  if (opened_.get() != CUDA_SUCCESS) return;
  {
    const ScopedContext scope(*this);
    if (loop_condition_ != nullptr) driver_.cuModuleUnload(loop_condition_);
    driver_.cuStreamDestroy(stream_);
  }
  driver_.cuDevicePrimaryCtxRelease(device_);
}

void CudaContext::Require(CUresult result, std::string_view action, std::string_view object) const {
  if (result == CUDA_SUCCESS) return;
  const bool is_open = !opened_.valid() || opened_.get() == CUDA_SUCCESS;
  if (!is_open) std::tie(result, action, object) = std::tuple(opened_.get(), "open the GPU", "");
  const char* reason = nullptr;
  driver_.cuGetErrorString(result, &reason);
  const std::string message =
      fmt::format("cannot {}{}: {} (CUDA error {})", action, object,
                  reason != nullptr ? reason : "unknown", static_cast<int>(result));
  const bool is_our_fault = result == CUDA_ERROR_ILLEGAL_ADDRESS ||
                            result == CUDA_ERROR_MISALIGNED_ADDRESS ||
                            result == CUDA_ERROR_LAUNCH_FAILED ||
                            result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_INVALID_PTX;
  if (is_open && is_our_fault) Bug(message);
  if (is_open && result == CUDA_ERROR_OUT_OF_MEMORY)
    throw OutOfDeviceMemory(ExitStatus::kMachine, {}, message);
  MachineFailure("{}", message);
}

std::string CudaContext::Name() const {
  std::array<char, 256> name{};
  Require(driver_.cuDeviceGetName(name.data(), name.size(), device_), "query the GPU");
  return name.data();
}

int CudaContext::Architecture() const {
  int major = 0, minor = 0;
  Require(
      driver_.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device_),
      "query the GPU");
  Require(
      driver_.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device_),
      "query the GPU");
  return 10 * major + minor;
}

int64_t CudaContext::MemoryBytes() const {
  size_t bytes = 0;
  Require(driver_.cuDeviceTotalMem(&bytes, device_), "query the GPU");
  return static_cast<int64_t>(bytes);
}

CudaContext::LoadedModule CudaContext::LoadModule(
    std::span<const std::shared_ptr<const void>> images) const {
  const ScopedContext scope(*this);
  CUmodule module = nullptr;
  CUresult result = CUDA_ERROR_INVALID_IMAGE;
  for (const auto& image : images) {
    if (result != CUDA_SUCCESS) result = driver_.cuModuleLoadData(&module, image.get());
  }
  Require(result, "load the kernels");
  return {module, [this](CUmodule held) {
            const ScopedContext scope(*this);
            driver_.cuModuleUnload(held);
          }};
}

CUfunction CudaContext::FindKernel(const LoadedModule& module, const std::string& name,
                                   int64_t dynamic_shared_bytes) const {
  const ScopedContext scope(*this);
  CUfunction kernel = nullptr;
  Require(driver_.cuModuleGetFunction(&kernel, module.get(), name.c_str()), "find the kernel ",
          name);
  if (dynamic_shared_bytes > 0) {
    Require(driver_.cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                       static_cast<int>(dynamic_shared_bytes)),
            "get shared memory for ", name);
  }
  return kernel;
}

CudaContext::Memory CudaContext::Allocate(int64_t bytes) const {
  const ScopedContext scope(*this);
  CUdeviceptr address = 0;
  Require(driver_.cuMemAlloc(&address, std::max<int64_t>(bytes, 1)),
          fmt::format("allocate {} bytes on the GPU", bytes));
  return {new CUdeviceptr(address), [this](const CUdeviceptr* held) {
            const ScopedContext scope(*this);
            driver_.cuMemFree(*held);
            delete held;
          }};
}

void CudaContext::Upload(std::span<const std::byte> from, CUdeviceptr to) const {
  const ScopedContext scope(*this);
  if (from.empty()) return;
  Require(driver_.cuMemcpyHtoDAsync(to, from.data(), from.size(), stream_), "copy to the GPU");
  Synchronize();
}

void CudaContext::Download(CUdeviceptr from, std::span<std::byte> to) const {
  const ScopedContext scope(*this);
  if (to.empty()) return;
  Require(driver_.cuMemcpyDtoHAsync(to.data(), from, to.size(), stream_), "copy from the GPU");
  Synchronize();
}

void CudaContext::Copy(CUdeviceptr from, CUdeviceptr to, int64_t bytes) const {
  const ScopedContext scope(*this);
  Require(driver_.cuMemcpyDtoDAsync(to, from, bytes, stream_), "copy within the GPU");
}

void CudaContext::Zero(CUdeviceptr first, int64_t bytes) const {
  const ScopedContext scope(*this);
  Require(driver_.cuMemsetD8Async(first, 0, bytes, stream_), "clear memory on the GPU");
}

void CudaContext::Launch(CUfunction kernel, int64_t blocks, int64_t threads,
                         int64_t dynamic_shared_bytes, std::span<CUdeviceptr> arguments,
                         std::string_view purpose) const {
  const ScopedContext scope(*this);
  std::vector<void*> parameters;
  for (CUdeviceptr& argument : arguments) parameters.push_back(&argument);
  Require(driver_.cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, dynamic_shared_bytes, stream_,
                                 parameters.data(), nullptr),
          "launch the kernel of ", purpose);
}

void CudaContext::Synchronize() const {
  const ScopedContext scope(*this);
  Require(driver_.cuStreamSynchronize(stream_), "finish the GPU's work");
}

double CudaContext::MillisecondsOf(const std::function<void()>& enqueue) const {
  const ScopedContext scope(*this);
  const auto create = [&] {
    CUevent event = nullptr;
    Require(driver_.cuEventCreate(&event, CU_EVENT_DEFAULT), "create an event");
    return std::shared_ptr<CUevent_st>(event, driver_.cuEventDestroy);
  };
  const auto start = create(), end = create();
  Require(driver_.cuEventRecord(start.get(), stream_), "record an event");
  enqueue();
  Require(driver_.cuEventRecord(end.get(), stream_), "record an event");
  Synchronize();
  float milliseconds = 0;
  Require(driver_.elapsed_time(&milliseconds, start.get(), end.get()), "time a kernel");
  return milliseconds;
}

}  // namespace hlorun
