// The order in which a matrix multiply goes through its depth, and how many steps it takes at once.
#pragma once

#include "codegen/cpu/schedules/matmul_plan.h"

namespace hlorun::codegen::cpu {

// Orders the axes of the depth as memory has them. If both factors are small integers, or both
// bf16, it also makes each a 32-bit word of several steps, and picks the instruction for such
// words.
void ArrangeDepth(const Target& target, MatmulPlan& plan);

}  // namespace hlorun::codegen::cpu
