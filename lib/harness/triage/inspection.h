// Looks at a module's intermediate values, as the interpreter computes them.
#pragma once

#include "harness/experiment.h"

namespace hlorun {

// Such as " on device 1 in loop iteration 3", or empty.
std::string When(const HostState::Checkpoint& checkpoint);

// Every value of each instruction whose name has a match of `pattern`.
std::string ValuesMatching(const std::string& pattern, const Experiment& experiment,
                           const Module& module, const Arguments& arguments, bool abridges);

}  // namespace hlorun
