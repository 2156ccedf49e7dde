// A device owns what runs share: threads and memory, and on a GPU a stream and the libraries'
// plans. Any number of threads may use one at once. It must outlive its buffers and its runs.
#pragma once

#include <memory>
#include <span>

#include "ir/attributes/fields.h"
#include "ir/values/literal.h"

namespace hlorun {

enum class Backend : uint8_t { kCpu, kGpu, kGpuSim, kInterpreter };
constexpr auto Spellings(Backend) { return Spelled("cpu", "gpu", "gpu-sim", "interpreter"); }
inline std::string_view Name(Backend backend) { return SpellingOf(backend); }
inline bool IsGpu(Backend backend) {
  return backend == Backend::kGpu || backend == Backend::kGpuSim;
}

// An array or a token in a device's memory, which the host may not be able to read.
struct DeviceBuffer {
  Shape shape;
  std::shared_ptr<std::byte> memory;
};
using DeviceBuffers = std::vector<DeviceBuffer>;

class Network;
class Ranks;

class Device {
 public:
  explicit Device(Backend backend) : backend_(backend) {}
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  Backend backend() const { return backend_; }

  // Uninitialized. Fails with status 4 if there is no room.
  virtual std::shared_ptr<std::byte> Allocate(int64_t bytes) = 0;

  // These two copy only if they must, so the host's literal and the buffer may be the same memory.
  // `spent` are buffers of an earlier upload that nothing will read again, whose place may be
  // taken.
  virtual DeviceBuffers Upload(std::span<const Literal> leaves, DeviceBuffers spent) = 0;
  virtual Literal Download(const DeviceBuffer& buffer) = 0;

  // Has `fill` write the values of `buffers`, in the host's memory.
  virtual void Fill(const DeviceBuffers& buffers,
                    const std::function<void(std::span<Literal>)>& fill) = 0;

  // For a program that runs on this many devices. With `ranks`, which may be null, all must call
  // it.
  virtual std::shared_ptr<Network> Connect(int64_t devices, Ranks* ranks) = 0;
  // How many of them one place has to hold.
  virtual int64_t ShareOf(int64_t devices) { return devices; }
  // Lines for the user, since the last call.
  virtual std::string TakeNotes() { return ""; }

 private:
  Backend backend_;
};

}  // namespace hlorun
