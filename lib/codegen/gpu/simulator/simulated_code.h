// The GPU's own kernels, as code for the host that the simulator runs.
#pragma once

#include "codegen/gpu/backend.h"
#include "runtime/gpu/simulator/simulator.h"

namespace hlorun::codegen::gpu {

class SimulatorGenerator : public GpuGenerator {
 public:
  SimulatorGenerator(const Target& target, GpuDevice* device, const CodeOptions& options)
      : GpuGenerator(target, device, options), device_(device) {}

  RunFactory Load(const Module& module, const ScheduledPlan& plan, bool is_alone) override;
  RunFactory LoadDriver(RunFactory new_run) override {
    return simulator::CheckingForRaces(std::move(new_run));
  }

 private:
  GpuCode::Images Assemble(const ScheduledPlan& plan, const std::vector<Entry>& entries) override;

  GpuDevice* device_;
};

// Makes each entry a simulator::Kernel::Thread, and the math functions the host's.
void RetargetToHost(llvm::Module& module, SimulatedFault fault);

}  // namespace hlorun::codegen::gpu
