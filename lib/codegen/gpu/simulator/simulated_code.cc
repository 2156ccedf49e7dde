#include "codegen/gpu/simulator/simulated_code.h"

#include "codegen/llvm/compiler.h"
#include "codegen/llvm/jit.h"
#include "ir/on_devices.h"

namespace hlorun::codegen::gpu {
namespace {

struct HostImage {
  explicit HostImage(const std::string& object) : code({object}) {}
  LoadedCode code;
  simulator::Image kernels;
};

Effort EffortToSimulate(const std::vector<Entry>& entries) {
  constexpr double kWorkWorthOptimizing = 1e6;  // for each kernel
  double excess = 0;
  for (const Entry& entry : entries)
    excess += entry.kernel != nullptr ? entry.kernel->work - kWorkWorthOptimizing : 0;
  return excess > 0 ? Effort::kKernels : Effort::kLeast;
}

}  // namespace

RunFactory SimulatorGenerator::Load(const Module& module, const ScheduledPlan& plan,
                                    bool is_alone) {
  RunFactory new_run = GpuGenerator::Load(module, plan, is_alone);
  const bool may_race =
      std::ranges::any_of(EntriesOf(plan), &Entry::synchronizes) || !CallsOnDevices(module).empty();
  return may_race ? simulator::CheckingForRaces(std::move(new_run)) : std::move(new_run);
}

GpuCode::Images SimulatorGenerator::Assemble(const ScheduledPlan& plan,
                                             const std::vector<Entry>& entries) {
  LlvmCompiler compiler(HostMachine(), EffortToSimulate(entries));
  EmitEntries(compiler.module(), plan, entries);
  RetargetToHost(compiler.module(), simulator::FaultOf(device_->context()));
  const auto image = std::make_shared<HostImage>(compiler.Object());
  for (const Entry& entry : entries) {
    if (!entry.has_code()) continue;
    image->kernels[entry.name] = {image->code.Find<simulator::Kernel::Thread>(entry.name),
                                  entry.block_size,
                                  std::ssize(entry.slots),
                                  entry.kernel != nullptr ? entry.kernel->scratch_bytes : 0,
                                  entry.dynamic_shared_bytes() > 0,
                                  entry.synchronizes()};
  }
  return {std::shared_ptr<const void>(image, &image->kernels)};
}

}  // namespace hlorun::codegen::gpu
