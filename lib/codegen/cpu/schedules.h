// The CPU's ways to run a formula, one to a file.
#pragma once

#include "codegen/cpu/target.h"
#include "codegen/formula.h"

namespace hlorun::codegen::cpu {

// Picks among those below.
void Schedule(Routine& routine, const Computation& fused, const Target& target);

Kernel ScheduleMap(const Formula& formula, const Target& target);
Kernel ScheduleScatter(const Formula& formula, const Target& target);
Kernel ScheduleReduction(const Formula& formula, const Target& target);
// A sum of products as a packed matrix multiply, if that is less work than `work_to_beat`.
std::optional<Kernel> ScheduleMatmul(const Formula& formula, const Target& target,
                                     double work_to_beat);
// Returns false for a short line, or a comparator that does not just compare integer keys.
bool AddRadixSort(Routine& routine, const Computation& fused);

// A map as part of a larger kernel, within one task.
void EmitMap(KernelBuilder& kernel, const Formula& formula, const Target& target);

}  // namespace hlorun::codegen::cpu
