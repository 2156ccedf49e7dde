#pragma once

#include "codegen/buffers/scheduled_plan.h"

namespace hlorun::codegen {

// The module must have been through LowerToKernels, and outlive the plan.
ScheduledPlan AssignBuffers(const Module& module, const PlanOptions& options);

}  // namespace hlorun::codegen
