// Looks at a module's intermediate values, as the interpreter computes them.
#pragma once

#include "harness/experiment.h"

namespace hlorun {

// The first instruction to make a NaN from none, or an infinity from finite numbers. Before that,
// the parameter or constant whose NaN reaches the result. Empty if there is neither.
std::string FindNan(const Experiment& experiment, const Module& module, const Arguments& arguments);

// Every value of each instruction whose name has a match of `pattern`.
std::string ValuesMatching(const std::string& pattern, const Experiment& experiment,
                           const Module& module, const Arguments& arguments, bool abridges);

}  // namespace hlorun
