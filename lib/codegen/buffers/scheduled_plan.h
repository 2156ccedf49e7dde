#pragma once

#include "codegen/kernel/kernel.h"
#include "runtime/plan.h"

namespace hlorun::codegen {

// A plan, and the kernel IR of the routines that it launches.
struct ScheduledPlan : Plan {
  IdVector<RoutineId, Routine> routines;
};

struct PlanOptions {
  // Fills in the routine for a fusion. Equal ones are scheduled once.
  std::function<void(Routine&, const Instruction& fusion)> schedule;
  int64_t alignment;
  // Without reuse, no value ever overwrites another outside a loop: an oracle for the planner.
  bool reuses_buffers = true;
};

// The most that any kernel needs.
int64_t ScratchBytes(const ScheduledPlan& plan);
// Of each kernel of each launch.
std::vector<std::string_view> SchedulesOf(const ScheduledPlan& plan);
// The text of --emit=kernels.
std::string KernelsToString(const ScheduledPlan& plan);

}  // namespace hlorun::codegen
