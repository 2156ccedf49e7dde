#pragma once

#include "ir/shape_rules/shape_rules.h"

namespace hlorun {

// The results that attributes/solver.h lists. Matrices are as HLO has them, after any batch
// dimensions. Operands that do not fit are reported at `x`.
std::vector<Shape> SolverResults(const Instruction& x, const SolverCall& call,
                                 std::span<const Shape> operands);

}  // namespace hlorun
