#include "codegen/gpu/simulator/simulated_code.h"

#include "codegen/gpu/simulator/ptx_translator.h"
#include "ir/on_devices.h"

namespace hlorun::codegen::gpu {
namespace {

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

GpuCode::Images SimulatorGenerator::Assemble(const std::string& ptx,
                                             const std::vector<Entry>& entries) {
  return {ptx::TranslateForHost(ptx, EffortToSimulate(entries),
                                simulator::FaultOf(device_->context()))};
}

}  // namespace hlorun::codegen::gpu
