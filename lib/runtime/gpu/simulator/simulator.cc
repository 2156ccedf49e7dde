#include "runtime/gpu/simulator/simulator.h"

#include <fmt/core.h>

#include "runtime/gpu/context.h"
#include "runtime/gpu/simulator/machine.h"
#include "support/error.h"

namespace hlorun::simulator {
namespace {

// An A100, an H100 or a B200 in all but its number.
std::string DeviceDescription(int architecture) {
  const int processors = architecture < 90 ? 108 : architecture < 100 ? 132 : 148;
  return fmt::format(
      R"({{"deviceVer":{},"multiProcessorCount":{},"maxSharedMemoryPerBlockOptin":{},"warpSize":32,)"
      R"("maxSharedMemoryPerBlock":49152,"reservedSharedMemoryPerBlock":1024,"regsPerBlock":65536,)"
      R"("maxRegistersPerSM":65536,"maxCtasPerSM":32,"maxThreadsPerBlock":1024,"maxThreadsPerSM":2048,)"
      R"("totalGlobalMem":84942979072,"smClockRateKHz":1980000,"memClockRateKHz":2619000,)"
      R"("l2CacheSize":52428800,"maxBlockSize":[1024,1024,64],"maxGridSize":[2147483647,65535,65535],)"
      R"("supportCoopLaunch":1,"pciDeviceId":0,"isTccDriver":0,"cudaDeviceId":0,"driverVer":13000,)"
      R"("deviceName":"gpu-sim"}})",
      10 * architecture, processors, MostSharedBytes(architecture));
}

}  // namespace

std::vector<Machine*>& ContextStack() {
  static thread_local std::vector<Machine*> stack;
  return stack;
}

Machine& CurrentMachine() {
  Check(!ContextStack().empty(), "CUDA is called only where a context is current");
  return *ContextStack().back();
}

std::string& LastReason() {
  static thread_local std::string reason;
  return reason;
}

ThreadOrder& CurrentThreadOrder() {
  static thread_local ThreadOrder order = ThreadOrder::kDescending;
  return order;
}

SimulatedFault FaultOf(const CudaContext& context) {
  const ScopedContext scope(context);
  return CurrentMachine().fault;
}

Platform Start(const SimulatorOptions& options, int64_t threads, const std::string& cuda_dir) {
  const auto cudnn = [open = Platform::Installed(cuda_dir).cudnn] {
    const std::optional<CudnnApi> installed = open();
    return installed ? std::optional(Cudnn(*installed)) : std::nullopt;
  };
  return {.driver = std::bind_front(Driver, std::make_shared<Machine>(options, threads)),
          .cudnn = cudnn,
          .cublas = Cublas,
          .cufft = Cufft,
          .cub = Cub,
          .cusolver = Cusolver,
          .nccl = Nccl,
          .of_card = [=](int) { return Start(options, threads, cuda_dir); },
          .cuda_dir = cuda_dir,
          .loop_condition_image = &LoopConditionImage(),
          .device_description = DeviceDescription(options.architecture),
          .has_clock = false,
          .probes_engines = false,
          .trips_before_while_node = 3,
          .lend_stream = std::bind_front(SetMemoryOpen, true)};
}

}  // namespace hlorun::simulator
