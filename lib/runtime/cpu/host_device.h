#pragma once

#include <mutex>

#include "runtime/cpu/thread_pool.h"
#include "runtime/device.h"

namespace hlorun {

// The machine's own cores and memory, for the cpu backend or the interpreter.
class HostDevice : public Device {
 public:
  HostDevice(Backend backend, int64_t threads) : Device(backend), threads_(threads) {}

  ThreadPool& threads() { return threads_; }

  // A first run's page faults can take longer than its work. This has an idle core take them now,
  // for the next allocation of this size.
  void Prefault(int64_t bytes);

  std::shared_ptr<std::byte> Allocate(int64_t bytes) override;
  DeviceBuffers Upload(std::span<const Literal> leaves, DeviceBuffers spent) override;
  Literal Download(const DeviceBuffer& buffer) override { return {buffer.shape, buffer.memory}; }
  void Fill(const DeviceBuffers& buffers,
            const std::function<void(std::span<Literal>)>& fill) override;
  std::shared_ptr<Network> Connect(int64_t devices, Ranks* ranks) override;

 private:
  struct Spare {
    explicit Spare(int64_t bytes);

    int64_t bytes;
    std::shared_ptr<std::byte> memory;
    HelperThread prefault_thread;
  };

  ThreadPool threads_;
  std::mutex mutex_;  // for the spare
  std::optional<Spare> spare_;
};

}  // namespace hlorun
