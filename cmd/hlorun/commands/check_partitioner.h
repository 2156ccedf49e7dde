// --reference-module, where one module is the other's partitioned form. Inputs and results are the
// whole program's.
#pragma once

#include "commands/run.h"

namespace hlorun {

// Returns false, having done nothing, for any other pair of modules.
bool CheckPartitioner(Job& job, const RunOptions& options, CompareOptions compare);

}  // namespace hlorun
