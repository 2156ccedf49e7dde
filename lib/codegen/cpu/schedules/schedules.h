// The CPU's ways to run a formula, one to a file.
#pragma once

#include "codegen/cpu/lanes.h"
#include "codegen/cpu/schedules/matmul_plan.h"
#include "codegen/kernel/formula.h"

namespace hlorun::codegen::cpu {

// Picks among those below.
void Schedule(Routine& routine, const Instruction& fusion, const Target& target);

// These add to the kernel, as its tasks unless it has some already, and return the work.
double EmitMap(KernelBuilder& kernel, const Formula& formula, const Target& target);
double EmitScatter(KernelBuilder& kernel, const Formula& formula, const Target& target);
double EmitReduction(KernelBuilder& kernel, const Formula& formula, const Target& target);
double EmitMatmul(KernelBuilder& kernel, const Formula& formula, const MatmulPlan& plan,
                  const Target& target);
// Nothing unless a few rows meet a factor that lies along the depth.
std::optional<double> EmitThinProduct(KernelBuilder& kernel, const Formula& formula,
                                      const Target& target);

// A map that is a step of another schedule.
void EmitPacking(KernelBuilder& kernel, const Formula& formula, const Target& target);
void EmitPacking(KernelBuilder& kernel, const Axes& axes, const Write& write, const Target& target,
                 const Exprs& upcoming = {});

// These return false for a comparator that does not just compare integer keys, and the first for
// a long line too.
bool AddRankSort(Routine& routine, const Computation& fused, const Target& target);
bool AddRadixSort(Routine& routine, const Computation& fused);
void AddFft(Routine& routine, const Computation& fused, const Target& target);
void AddTopK(Routine& routine, const Computation& fused, const Target& target);

}  // namespace hlorun::codegen::cpu
