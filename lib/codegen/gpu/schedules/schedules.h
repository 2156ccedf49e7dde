// The GPU's ways to run a fused computation. A task is a thread.
#pragma once

#include "codegen/kernel/formula.h"
#include "codegen/kernel/kernel.h"
#include "target/target.h"

namespace hlorun::codegen::gpu {

inline constexpr int64_t kUsualBlockSize = 256, kLargestBlock = 1024;
// Enough to keep a large GPU busy.
inline constexpr int64_t kThreadsWanted = 1 << 17;
// That a kernel can declare.
inline constexpr int64_t kMostSharedBytes = 48 << 10;

// Picks among those below.
void Schedule(Routine& routine, const Instruction& fusion, const Target& target);

// Those that return a bool add nothing if their subject does not suit them.
void AddMap(Routine& routine, const Formula& formula);
void AddScatter(Routine& routine, const Formula& formula, const Instruction& scatter,
                Sorter sorter);
void AddReduction(Routine& routine, const Formula& formula);
void AddSiblings(Routine& routine, const Computation& fused);
bool AddRunningTotals(Routine& routine, const Formula& formula);
bool AddTiledContraction(Routine& routine, const Formula& formula);
bool AddTensorContraction(Routine& routine, const Formula& formula, const Instruction& product);
void AddAttention(Routine& routine, const Computation& fused, const Target& target);
bool AddRowsInRegisters(Routine& routine, const Computation& fused, int64_t rows);
void AddRowsInMemory(Routine& routine, const Computation& fused, int64_t rows);
bool AddParallelSort(Routine& routine, const Computation& fused, Sorter sorter);
void AddTopK(Routine& routine, const Computation& fused, Sorter sorter);

void AddKernel(Routine& routine, std::string_view schedule, double work,
               absl::FunctionRef<void(KernelBuilder&)> emit);

}  // namespace hlorun::codegen::gpu
