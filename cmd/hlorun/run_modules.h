#pragma once

#include "flags.h"

namespace hlorun {

// Takes the modules of the command line in turn, and prints what becomes of each.
std::vector<JobResult> RunModules(const Flags& flags);

}  // namespace hlorun
