// The devices of this build.
#pragma once

#include <map>

#include "codegen/options.h"
#include "runtime/device.h"
#include "runtime/simulated_fault.h"
#include "support/threads.h"

namespace hlorun {

struct DeviceOptions {
  int64_t threads = ThreadCount();
  std::string cuda_dir;
  int card = 0;  // it wraps around
  // For gpu-sim:
  int simulated_cards = 1;
  int architecture = kUsualGpuArchitecture;
  SimulatedFault fault = SimulatedFault::kNone;

  bool operator==(const DeviceOptions&) const = default;
};

// The GPU backends are left out of a build that found no CUDA Toolkit.
bool IsBuiltIn(Backend backend);
// These two fail with status 4.
void RequireBuiltIn(Backend backend);
std::unique_ptr<Device> OpenDevice(Backend backend, const DeviceOptions& options = {});

// One device for each backend, opened on first use. It is for one thread at a time.
class Devices {
 public:
  explicit Devices(DeviceOptions options = {}) : options_(std::move(options)) {}

  const DeviceOptions& options() const { return options_; }
  Device& For(Backend backend);

 private:
  DeviceOptions options_;
  std::map<Backend, std::unique_ptr<Device>> opened_;
};

// The text of --doctor.
std::string GpuDiagnosis(const DeviceOptions& options);

}  // namespace hlorun
