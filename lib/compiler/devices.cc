#include "compiler/devices.h"

#include "codegen/cpu/backend.h"
#include "codegen/llvm/compiler.h"
#include "compiler/plugin_backend.h"
#include "support/stopwatch.h"

#if HLORUN_GPU
#include "codegen/gpu/doctor.h"
#include "codegen/gpu/simulator/simulated_code.h"
#endif

namespace hlorun {
namespace {

void RequireBuiltIn(const Backend& backend) {
  if (!IsBuiltIn(backend))
    MachineFailure(
        "this hlorun was built without the CUDA Toolkit, so it has no gpu or gpu-sim backend");
}

}  // namespace

bool IsBuiltIn(const Backend& backend) { return HLORUN_GPU || !IsGpu(backend); }

std::unique_ptr<Device> OpenDevice(const Backend& backend, const DeviceOptions& options) {
  RequireBuiltIn(backend);
  if (backend.is_plugin()) return std::make_unique<PluginDevice>(backend, options.plugin_options);
#if HLORUN_GPU
  if (IsGpu(backend)) {
    Stopwatch stopwatch;
    auto device = std::make_unique<GpuDevice>(
        backend,
        backend == Backend::kGpu
            ? Platform::Installed(options.cuda_dir, options.card)
            : simulator::Start(options.simulator, options.threads, options.cuda_dir),
        options.processes);
    stopwatch.Lap("opening the GPU");
    return device;
  }
#endif
  return std::make_unique<HostDevice>(backend, options.threads, options.processes);
}

Target TargetOf(const Backend& backend, Device* device, const CodeOptions& options) {
  if (!IsGpu(backend)) {
    Target target = CpuTarget(
        options.cpu_arch.empty() ? codegen::HostMachine() : codegen::MachineNamed(options.cpu_arch),
        device != nullptr ? dynamic_cast<HostDevice&>(*device).threads().size() : ThreadCount());
    target.executions = options.executions;
    return target;
  }
  std::optional<int> own;
#if HLORUN_GPU
  if (device != nullptr) own = dynamic_cast<GpuDevice&>(*device).context().Architecture();
#endif
  Target target = GpuTarget(options.gpu_arch.value_or(own.value_or(kUsualGpuArchitecture)),
                            options.allows_tf32);
  if (own) target.most_shared_bytes = MostSharedBytes(*own);  // a newer card may have less
  return target;
}

std::unique_ptr<codegen::Generator> NewGenerator(const Backend& backend, const Target& target,
                                                 Device* device, const CodeOptions& options) {
  RequireBuiltIn(backend);
#if HLORUN_GPU
  auto* gpu = dynamic_cast<GpuDevice*>(device);
  if (backend == Backend::kGpu)
    return std::make_unique<codegen::gpu::GpuGenerator>(target, gpu, options);
  if (backend == Backend::kGpuSim)
    return std::make_unique<codegen::gpu::SimulatorGenerator>(target, gpu, options);
#endif
  return codegen::cpu::NewGenerator(target, dynamic_cast<HostDevice*>(device), options);
}

Device& Devices::For(const Backend& backend) {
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
