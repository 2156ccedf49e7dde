#pragma once

#include "codegen/generator.h"
#include "codegen/gpu/engine_chooser.h"
#include "codegen/gpu/kernels.h"

namespace hlorun::codegen::gpu {

// Makes one PTX module of a program, and chooses the engines of its library calls.
class GpuGenerator : public Generator {
 public:
  // `device` may be null. All must outlive the generator.
  GpuGenerator(const Target& target, GpuDevice* device, const CodeOptions& options);

  bool TakesLibraryCall(const Instruction& call) override;
  ScheduledPlan Schedule(const Module& module) override;
  std::string Translate(const ScheduledPlan& plan, Stage stage) override;
  int64_t ScratchBytes(const ScheduledPlan&) const override;
  int64_t MemoryBytes() const override { return device_->context().MemoryBytes(); }
  RunFactory Load(const Module& module, const ScheduledPlan& plan, bool is_alone) override;

 protected:
  // The forms of the kernels that the driver is offered, the best first.
  virtual GpuCode::Images Assemble(const std::string& ptx, const std::vector<Entry>& entries);

 private:
  std::string CachedPtx(const ScheduledPlan& plan);

  const Target& target_;
  GpuDevice* device_;
  const CodeOptions& options_;
  std::optional<EngineChooser> engines_;  // if there is a device
};

}  // namespace hlorun::codegen::gpu
