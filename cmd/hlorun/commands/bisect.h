// --bisect: finds the pass of XLA's that changes a module's result.
#pragma once

#include "request.h"

namespace hlorun {

// A file for each function in the folder. If inputs are given, just for those that they fit.
std::vector<std::string> FunctionsToBisect(const std::string& folder, const InputOptions& inputs);

// The subject gives the inputs, and says which function of the request's folder is meant. The
// reduced pair is printed, unless the request has a path for it.
void Bisect(Job& job, const Subject& subject, const Request& request);

}  // namespace hlorun
