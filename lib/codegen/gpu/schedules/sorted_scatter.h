// A scatter of many updates by any combiner, in work that is linear but for the sort.
#pragma once

#include "codegen/gpu/schedules/schedules.h"

namespace hlorun::codegen::gpu {

// Adds nothing if there are more updates than the sort takes.
bool AddSortedScatter(Routine& routine, const Formula& formula, const Instruction& scatter,
                      Sorter sorter);

}  // namespace hlorun::codegen::gpu
