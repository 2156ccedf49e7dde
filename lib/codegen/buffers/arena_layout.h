#pragma once

#include <span>

#include "codegen/buffers/scheduled_plan.h"

namespace hlorun::codegen {

// Places the arena's buffers so that no two which are in use at once overlap. Returns its size.
int64_t LayOutArena(IdVector<BufferId, Buffer>& buffers, const PlanOptions& options);

}  // namespace hlorun::codegen
