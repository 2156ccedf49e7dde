#pragma once

#include "harness/experiment.h"

namespace hlorun {

// The result with every float an f64. Nothing for a module that depends on its floats' bits.
std::optional<Literal> EvaluateInF64(const Experiment& interpreter, const Module& module,
                                     const Arguments& arguments);

}  // namespace hlorun
