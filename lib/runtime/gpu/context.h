#pragma once

#include <cstdint>
#include <future>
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

class CudaContext;

// While it lives, the context is current on this thread, and no other thread uses it. Calls to
// NVIDIA's libraries need one.
class ScopedContext {
 public:
  explicit ScopedContext(const CudaContext& context);
  ScopedContext(const ScopedContext&) = delete;
  ScopedContext& operator=(const ScopedContext&) = delete;
  ~ScopedContext();

 private:
  const CudaContext& context_;
  const CudaContext* outer_;  // that was current before
};

// One GPU, and one stream on it. Every call is checked, and waits its turn for the stream.
class CudaContext {
 public:
  // None of these may outlive its context.
  using Memory = std::shared_ptr<const CUdeviceptr>;
  using LoadedModule = std::shared_ptr<CUmod_st>;
  using Graph = std::shared_ptr<CUgraphExec_st>;

  // Fails with status 4 if there is no driver, or no GPU. Most of the time that it takes to open
  // one is spent on another thread, which only a ScopedContext waits for.
  explicit CudaContext(const Platform& platform);
  CudaContext(const CudaContext&) = delete;
  CudaContext& operator=(const CudaContext&) = delete;
  ~CudaContext();

  // Inside a ScopedContext.
  CUstream stream() const { return stream_; }
  // These three do not wait for the context to open.
  std::string Name() const;
  // The number after "sm_".
  int Architecture() const;
  int64_t MemoryBytes() const;
  // Of the machine.
  int card_count() const { return card_count_; }
  // The first of these forms of one module that the driver takes: machine code, say, and then PTX.
  LoadedModule LoadModule(std::span<const std::shared_ptr<const void>> images) const;
  CUfunction FindKernel(const LoadedModule& module, const std::string& name,
                        int64_t dynamic_shared_bytes) const;

  Memory Allocate(int64_t bytes) const;

  // These two have finished with the host's memory when they return.
  void Upload(std::span<const std::byte> from, CUdeviceptr to) const;
  void Download(CUdeviceptr from, std::span<std::byte> to) const;
  void Copy(CUdeviceptr from, CUdeviceptr to, int64_t bytes) const;
  void Zero(CUdeviceptr first, int64_t bytes) const;
  void Launch(CUfunction kernel, int64_t blocks, int64_t threads, int64_t dynamic_shared_bytes,
              std::span<CUdeviceptr> arguments, std::string_view purpose) const;
  void Synchronize() const;

  // What `enqueue` puts on the stream, recorded and not run. Null if it cannot be recorded.
  Graph Capture(const std::function<void()>& enqueue) const;
  // The same as the body of a while node, which runs once and then for as long as it leaves the
  // pred at `predicate` true. Also null if the driver has no such nodes.
  Graph CaptureLoop(const std::function<void()>& enqueue, CUdeviceptr predicate) const;
  void Launch(const Graph& graph) const;

  // By the GPU's own clock. It waits for the work.
  double MillisecondsOf(const std::function<void()>& enqueue) const;

 private:
  friend ScopedContext;

  void Require(CUresult result, std::string_view action, std::string_view object = "") const;
  CUresult Open();
  // Ends the capture that has begun, once `enqueue` has run. Clears `is_whole` if either fails.
  CUgraph Record(const std::function<void()>& enqueue, bool& is_whole) const;
  // Takes `graph` over.
  Graph Instantiate(CUgraph graph, bool is_whole) const;

  DriverApi driver_;
  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
  CUstream stream_ = nullptr;
  std::shared_future<CUresult> opened_;
  const void* loop_condition_image_;
  mutable CUmodule loop_condition_ = nullptr;
  mutable std::recursive_mutex mutex_;
  int card_count_ = 0;
};

}  // namespace hlorun
