// The stages of a row kernel, as formulas for one block of its rows.
#pragma once

#include "codegen/kernel/formula.h"

namespace hlorun::codegen {

// The rows are cut into `block_count` blocks, of which the kernel is at `block`. Values that stay
// inside the kernel get scratch memory for one block, or else workspaces of `spills`, if that is
// given. `run` must leave its stage's writes visible.
void ForEachStage(KernelBuilder& kernel, const Computation& fused, Expr block, int64_t block_count,
                  absl::FunctionRef<void(const Formula&)> run, Routine* spills = nullptr);

}  // namespace hlorun::codegen
