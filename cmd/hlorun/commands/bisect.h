// --bisect: finds the pass of XLA's that changes a module's result.
#pragma once

#include "commands/compare.h"

namespace hlorun {

// A file for each function in the folder. If inputs are given, just for those that they fit.
std::vector<std::string> FunctionsToBisect(const std::string& folder, const InputOptions& inputs);

// The job's module gives the inputs, and says which function of the folder is meant. The reduced
// pair is printed, unless it has a `path`.
void Bisect(Job& job, const std::string& folder, const CompareOptions& compare,
            const std::string& path);

}  // namespace hlorun
