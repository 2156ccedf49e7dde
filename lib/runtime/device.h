// A device owns what runs share: threads and memory, and on a GPU a stream and the libraries'
// plans. Any number of threads may use one at once. It must outlive its buffers and its runs.
#pragma once

#include <memory>
#include <span>

#include "ir/attributes/fields.h"
#include "ir/values/literal.h"
#include "runtime/devices/process_group.h"

namespace hlorun {

// One of ours, or another compiler by way of its PJRT plug-in.
struct Backend {
  enum Kind : uint8_t { kCpu, kGpu, kGpuSim, kInterpreter, kPlugin };
  static constexpr auto kOwnNames = Spelled("cpu", "gpu", "gpu-sim", "interpreter");
  static constexpr std::string_view kPluginPrefix = "pjrt:";

  Backend(Kind own) : kind(own), name(kOwnNames.at(own)) {}  // NOLINT(*-explicit-constructor)
  // Nothing for a name that is none of ours, and no library after the prefix.
  static std::optional<Backend> Named(std::string_view name);

  bool is_plugin() const { return kind == kPlugin; }
  std::string library() const { return name.substr(kPluginPrefix.size()); }
  auto operator<=>(const Backend&) const = default;

  Kind kind;
  std::string name;
};
inline const std::string& Name(const Backend& backend) { return backend.name; }
inline bool IsGpu(const Backend& backend) {
  return backend.kind == Backend::kGpu || backend.kind == Backend::kGpuSim;
}
// Its device takes long to open, does not survive a fork, and is spoiled by a fault.
inline bool IsCostlyToOpen(const Backend& backend) { return IsGpu(backend) || backend.is_plugin(); }

// An array or a token in a device's memory, which the host may not be able to read.
struct DeviceBuffer {
  Shape shape;
  std::shared_ptr<std::byte> memory;
  bool is_writable = false;  // a run's result is; an upload may lie in the user's own file

  bool can_be_donated() const { return is_writable && memory.use_count() == 1; }
};
using DeviceBuffers = std::vector<DeviceBuffer>;

class Network;

class Device {
 public:
  // With no `processes`, this process is by itself.
  Device(const Backend& backend, std::shared_ptr<ProcessGroup> processes)
      : backend_(backend),
        processes_(processes ? std::move(processes) : std::make_shared<ProcessGroup>()) {}
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  const Backend& backend() const { return backend_; }
  ProcessGroup& processes() const { return *processes_; }

  // Uninitialized. Fails with status 4 if there is no room.
  virtual std::shared_ptr<std::byte> Allocate(int64_t bytes) = 0;
  // For one of a run's results, of which there may be thousands.
  virtual std::shared_ptr<std::byte> AllocateResult(int64_t bytes) { return Allocate(bytes); }
  virtual void Copy(const std::byte* from, std::byte* to, int64_t bytes) = 0;
  // Waits for the work that has been started.
  virtual void Synchronize() {}

  // These two copy only if they must, so the host's literal and the buffer may be the same memory.
  // The memory of an `earlier` upload is used again if nothing else holds it.
  virtual DeviceBuffers Upload(std::span<const Literal> leaves, DeviceBuffers earlier) = 0;
  virtual Literal Download(const DeviceBuffer& buffer) = 0;

  // Has `fill` write the values of `buffers`, in the host's memory.
  virtual void Fill(const DeviceBuffers& buffers,
                    const std::function<void(std::span<Literal>)>& fill) = 0;

  // For a program that runs on this many devices. All the processes must call it.
  virtual std::shared_ptr<Network> Connect(int64_t devices) = 0;
  // How many of them one node has to hold.
  virtual int64_t ShareOf(int64_t devices) { return CeilDiv(devices, processes_->size()); }
  // Lines for the user, since the last call.
  virtual std::string TakeNotes() { return ""; }

 private:
  Backend backend_;
  std::shared_ptr<ProcessGroup> processes_;
};

}  // namespace hlorun
