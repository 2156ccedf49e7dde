#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "runtime/gpu/platform.h"
#include "support/error.h"

namespace hlorun {

struct OutOfDeviceMemory : Error {
  using Error::Error;
};

// How much shared memory one block may have, on the architecture with this number after "sm_".
int64_t MostSharedBytes(int architecture);

// The first GPU, and one stream on it. Every call is checked, and waits its turn for the stream.
class CudaContext {
 public:
  // None of these may outlive its context.
  using Memory = std::shared_ptr<const CUdeviceptr>;
  using LoadedModule = std::shared_ptr<CUmod_st>;

  using Graph = std::shared_ptr<CUgraphExec_st>;

  // While it lives, the context is current on this thread, and no other thread uses it. Calls to
  // NVIDIA's libraries need one.
  class Turn {
   public:
    explicit Turn(const CudaContext& context);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

   private:
    const CudaContext& context_;
  };

  // Fails with status 4 if there is no driver, or no GPU.
  explicit CudaContext(const Platform& platform);
  CudaContext(const CudaContext&) = delete;
  CudaContext& operator=(const CudaContext&) = delete;
  ~CudaContext();

  CUstream stream() const { return stream_; }
  std::string Name() const;
  // The number after "sm_".
  int Architecture() const;
  int64_t MemoryBytes() const;
  // The first of these forms of one module that the driver takes: machine code, say, and then PTX.
  LoadedModule LoadModule(std::span<const std::shared_ptr<const void>> images) const;
  CUfunction FindKernel(const LoadedModule& module, const std::string& name,
                        int64_t dynamic_shared_bytes) const;

  Memory Allocate(int64_t bytes) const;

  // These two have finished with the host's memory when they return.
  void Upload(std::span<const std::byte> from, CUdeviceptr to) const;
  void Download(CUdeviceptr from, std::span<std::byte> to) const;
  void Copy(CUdeviceptr from, CUdeviceptr to, int64_t bytes) const;
  void Launch(CUfunction kernel, int64_t blocks, int64_t threads, int64_t dynamic_shared_bytes,
              std::span<CUdeviceptr> arguments, std::string_view purpose) const;
  void Synchronize() const;

  // What `enqueue` puts on the stream, recorded and not run. Null if it cannot be recorded.
  Graph Capture(const std::function<void()>& enqueue) const;
  void Launch(const Graph& graph) const;

 private:
  void Require(CUresult result, std::string_view action, std::string_view object = "") const;

  DriverApi driver_;
  CUdevice device_ = 0;
  CUcontext context_;
  CUstream stream_ = nullptr;
  bool is_simulated_;
  mutable std::recursive_mutex mutex_;
  mutable int64_t turns_ = 0;  // that the thread which has the mutex holds
};

}  // namespace hlorun
