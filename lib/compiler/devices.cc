#include "compiler/devices.h"

#include "runtime/cpu/host_device.h"
#include "support/error.h"
#include "support/stopwatch.h"

#if HLORUN_GPU
#include "codegen/gpu/doctor.h"
#include "runtime/gpu/gpu_device.h"
#include "runtime/gpu/simulator/simulator.h"
#endif

namespace hlorun {

bool IsBuiltIn(Backend backend) { return HLORUN_GPU || !IsGpu(backend); }

void RequireBuiltIn(Backend backend) {
  if (!IsBuiltIn(backend))
    MachineFailure(
        "this hlorun was built without the CUDA Toolkit, so it has no gpu or gpu-sim backend");
}

std::unique_ptr<Device> OpenDevice(Backend backend, const DeviceOptions& options) {
  RequireBuiltIn(backend);
#if HLORUN_GPU
  if (IsGpu(backend)) {
    Stopwatch stopwatch;
    auto device = std::make_unique<GpuDevice>(
        backend == Backend::kGpu
            ? Platform::Installed(options.cuda_dir, options.card)
            : simulator::Start(options.architecture, options.fault, options.threads,
                               options.cuda_dir, options.simulated_cards));
    stopwatch.Lap("opening the GPU");
    return device;
  }
#endif
  return std::make_unique<HostDevice>(backend, options.threads);
}

Device& Devices::For(Backend backend) {
  std::unique_ptr<Device>& device = opened_[backend];
  if (!device) device = OpenDevice(backend, options_);
  return *device;
}

std::string GpuDiagnosis([[maybe_unused]] const DeviceOptions& options) {
#if HLORUN_GPU
  return codegen::gpu::Diagnosis(options.cuda_dir);
#else
  return "This hlorun has no GPU backend. Install the CUDA Toolkit, set CUDA_HOME and build "
         "again.\n";
#endif
}

}  // namespace hlorun
