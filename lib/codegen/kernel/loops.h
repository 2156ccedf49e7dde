// Pieces that the schedules of all targets are made of.
#pragma once

#include "codegen/kernel/formula.h"

namespace hlorun::codegen {

// Roughly how many processor cycles it takes to compute `roots` once.
double CostOf(const Exprs& roots);
// The same for one node without its operands, and for one load or store.
double CostOf(Expr node);
double AccessCost(Expr index);
// The same for a whole formula, one lane at a time.
double WorkOf(const Formula& formula);

using FoldStep = absl::FunctionRef<Exprs(Substitution& at, const Exprs& state)>;

// Runs `step` at each point of `axes`, in row-major order. Inner axes are written out in place of a
// loop, as long as that makes at most `copies` copies of the step.
Exprs FoldAxes(KernelBuilder& kernel, std::span<const Axis> axes, Substitution at,
               const Exprs& state, int64_t copies, FoldStep step);

// How many copies of `roots` may be written out.
int64_t CopiesAllowed(const Exprs& roots);

// Everything that `formula` does at one point of its parallel axes, in one lane.
void RunPoint(KernelBuilder& kernel, const Formula& formula, const Substitution& at);

}  // namespace hlorun::codegen
