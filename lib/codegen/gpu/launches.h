// The text of --emit=launches: how well each kernel would fill a GPU, told without one.
#pragma once

#include <string>

#include "codegen/buffers/scheduled_plan.h"

namespace hlorun::codegen::gpu {

std::string LaunchesToString(const ScheduledPlan& plan);

}  // namespace hlorun::codegen::gpu
