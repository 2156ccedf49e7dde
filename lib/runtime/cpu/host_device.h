#pragma once

#include <map>
#include <mutex>

#include "runtime/cpu/thread_pool.h"
#include "runtime/device.h"

namespace hlorun {

// The machine's own cores and memory, for the cpu backend or the interpreter.
class HostDevice : public Device {
 public:
  HostDevice(const Backend& backend, int64_t threads,
             std::shared_ptr<ProcessGroup> processes = nullptr)
      : Device(backend, std::move(processes)), threads_(threads) {}

  ThreadPool& threads() { return threads_; }

  // A first run's page faults can take longer than its work. This has an idle core take them now,
  // for the next allocations of these sizes.
  void Prefault(const Dims& sizes);

  std::shared_ptr<std::byte> Allocate(int64_t bytes) override;
  void Copy(const std::byte* from, std::byte* to, int64_t bytes) override;
  DeviceBuffers Upload(std::span<const Literal> leaves, DeviceBuffers earlier) override;
  Literal Download(const DeviceBuffer& buffer) override { return {buffer.shape, buffer.memory}; }
  void Fill(const DeviceBuffers& buffers,
            const std::function<void(std::span<Literal>)>& fill) override;
  std::shared_ptr<Network> Connect(int64_t devices) override;

 private:
  ThreadPool threads_;
  std::mutex mutex_;                                           // for these two
  std::multimap<int64_t, std::shared_ptr<std::byte>> spares_;  // by size
  std::optional<HelperThread> prefault_thread_;
};

}  // namespace hlorun
