// Processors multiply two or four pairs of narrow numbers faster than one pair of wide ones.
#pragma once

#include "codegen/cpu/schedules/matmul_plan.h"

namespace hlorun::codegen::cpu {

// If both factors are small integers, or both bf16, makes each a 32-bit word that holds several
// steps of the depth, and picks the instruction that multiplies such words.
void GroupSteps(const Target& target, MatmulPlan& plan);

}  // namespace hlorun::codegen::cpu
