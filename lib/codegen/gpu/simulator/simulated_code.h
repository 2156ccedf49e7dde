// The GPU's generator, whose PTX the simulator is given as code for the host.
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
  GpuCode::Images Assemble(const std::string& ptx, const std::vector<Entry>& entries) override;

  GpuDevice* device_;
};

}  // namespace hlorun::codegen::gpu
