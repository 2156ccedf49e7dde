// Where two modules that were written apart, and so share no names, stop computing the same values.
#pragma once

#include "harness/experiment.h"

namespace hlorun {

// The first instruction on the way to these outputs, in each, whose value the other nowhere has.
// Empty if the interpreter gives both the same outputs. The two take the same arrays, and
// `arguments` are those of the first.
std::string WhereModulesPart(const Experiment& experiment, const Module& module,
                             const Module& reference_module, const Arguments& arguments,
                             const Dims& outputs);

}  // namespace hlorun
