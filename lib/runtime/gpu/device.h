#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "runtime/gpu/platform.h"

namespace hlorun {

// The first GPU, and one stream on it. Every call is checked.
class Device {
 public:
  // Must not outlive its device.
  using Memory = std::shared_ptr<const CUdeviceptr>;

  using Graph = std::shared_ptr<CUgraphExec_st>;

  // Fails with status 4 if there is no driver, or no GPU.
  explicit Device(const Platform& platform);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  CUstream stream() const { return stream_; }
  std::string Name() const;
  // Such as "sm_90".
  std::string Architecture() const;
  int64_t MemoryBytes() const;
  // The device holds one module, of PTX or of whatever else its driver takes.
  void LoadModule(const void* image);
  bool TryLoadModule(const void* image);
  CUfunction FindKernel(const std::string& name) const;
  Memory Allocate(int64_t bytes) const;

  // These two have finished with the host's memory when they return.
  void Upload(std::span<const std::byte> from, CUdeviceptr to) const;
  void Download(CUdeviceptr from, std::span<std::byte> to) const;
  void Copy(CUdeviceptr from, CUdeviceptr to, int64_t bytes) const;
  void Launch(CUfunction kernel, int64_t blocks, int64_t threads, std::span<CUdeviceptr> arguments,
              std::string_view purpose) const;
  void Synchronize() const;

  // What `enqueue` puts on the stream, recorded and not run. Null if it cannot be recorded.
  Graph Capture(const std::function<void()>& enqueue) const;
  void Launch(const Graph& graph) const;

 private:
  void Require(CUresult result, std::string_view action, std::string_view object = "") const;

  DriverApi driver_;
  CUdevice device_ = 0;
  CUstream stream_ = nullptr;
  CUmodule module_ = nullptr;
};

}  // namespace hlorun
