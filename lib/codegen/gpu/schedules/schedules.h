// The GPU's ways to run a fused computation. A task is a thread.
#pragma once

#include "codegen/kernel/contraction.h"
#include "codegen/kernel/formula.h"

namespace hlorun::codegen::gpu {

inline constexpr int64_t kUsualBlockSize = 256;

// Picks among those below.
void Schedule(Routine& routine, const Instruction& fusion);

// Those that return a bool add nothing if the formula does not suit them.
void EmitMap(KernelBuilder& kernel, const Formula& formula);
bool EmitTransposingMap(KernelBuilder& kernel, const Formula& formula);
void EmitScatter(KernelBuilder& kernel, const Formula& formula);
void EmitReduction(KernelBuilder& kernel, const Formula& formula);
bool EmitTiledContraction(KernelBuilder& kernel, const Formula& formula);
bool AddParallelSort(Routine& routine, const Computation& fused);
void AddTopK(Routine& routine, const Computation& fused);

// Neighbouring threads that work on one thing: a power of two of them, and a whole block if more
// than a warp. All threads of the block must call its methods together.
struct Team {
  KernelBuilder& kernel;
  Expr thread;  // in the block
  int64_t size;

  Expr member() const;
  // Gives every member the combination of all their states.
  Exprs Combine(Exprs state, absl::FunctionRef<Exprs(const Exprs&, const Exprs&)> combine) const;
  // Gives every member the totals at one point of the parallel axes.
  Exprs Reduce(const Formula& formula, const Substitution& at) const;
  // Shares out the whole formula, as a stage of a row kernel.
  void Run(const Formula& formula) const;
};

// `axes` with the last one counted in vectors of up to 16 bytes, as far as its extent allows.
struct VectorAxes {
  VectorAxes(const Axes& axes, const Exprs& roots);

  int64_t count() const { return Product(ExtentsOf(axes)) / lanes; }
  Substitution At(const Substitution& at, Expr vector) const;

  Axes axes;
  int64_t lanes = 1;
};

}  // namespace hlorun::codegen::gpu
