// The backends of this build: the device, the target and the code generator of each.
#pragma once

#include <map>

#include "codegen/generator.h"
#include "runtime/device.h"
#include "runtime/gpu/simulator/options.h"
#include "support/threads.h"

namespace hlorun {

struct DeviceOptions {
  int64_t threads = ThreadCount();
  std::string cuda_dir;
  int card = 0;  // it wraps around
  SimulatorOptions simulator;
  std::vector<std::string> plugin_options;  // KEY=VALUE
  std::shared_ptr<ProcessGroup> processes;  // that share a module's devices; null for just this one

  bool operator==(const DeviceOptions&) const = default;
};

// The GPU backends are left out of a build that found no CUDA Toolkit.
bool IsBuiltIn(const Backend& backend);
// Fails with status 4 for one that is left out.
std::unique_ptr<Device> OpenDevice(const Backend& backend, const DeviceOptions& options = {});

// In these two, `device` is null where nothing will be run.
Target TargetOf(const Backend& backend, Device* device, const CodeOptions& options);
std::unique_ptr<codegen::Generator> NewGenerator(const Backend& backend, const Target& target,
                                                 Device* device, const CodeOptions& options);

// One device for each backend, opened on first use. It is for one thread at a time.
class Devices {
 public:
  explicit Devices(DeviceOptions options = {}) : options_(std::move(options)) {}

  const DeviceOptions& options() const { return options_; }
  Device& For(const Backend& backend);

 private:
  DeviceOptions options_;
  std::map<Backend, std::unique_ptr<Device>> opened_;
};

// The text of --doctor.
std::string GpuDiagnosis(const DeviceOptions& options);

}  // namespace hlorun
