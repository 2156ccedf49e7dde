// The back half of the pipeline, which each compiled backend supplies.
#pragma once

#include "codegen/buffers/scheduled_plan.h"
#include "codegen/options.h"
#include "runtime/program.h"
#include "target/target.h"

namespace hlorun::codegen {

// One that was made with no device can only schedule and translate.
class Generator {
 public:
  virtual ~Generator() = default;

  // Whether the device's libraries will run a call of which IsLibraryCall holds.
  virtual bool TakesLibraryCall(const Instruction&) { return true; }
  // The module must have been through LowerToKernels, and outlive the plan.
  virtual ScheduledPlan Schedule(const Module& module) = 0;
  // The text of a stage after kBuffers. Fails with status 2 if the backend has no such stage.
  virtual std::string Translate(const ScheduledPlan& plan, Stage stage) = 0;

  // What a run needs beside its buffers, and what the device has for it all.
  virtual int64_t ScratchBytes(const ScheduledPlan& plan) const = 0;
  virtual int64_t MemoryBytes() const = 0;
  // `is_alone` says that there will be just one run at a time.
  virtual RunFactory Load(const Module& module, const ScheduledPlan& plan, bool is_alone) = 0;
  // For runs that have no code of their own, but drive those of several devices.
  virtual RunFactory LoadDriver(RunFactory new_run) { return new_run; }
};

}  // namespace hlorun::codegen
