#pragma once

#include "harness/experiment.h"

namespace hlorun {

// For a result of a plug-in's that is wrong: whether its passes or its code generation made it so,
// and the instructions that show it. It continues "a bug, ".
std::string WhereInPlugin(const Experiment& plugin, const Module& module,
                          const Arguments& arguments, const Tolerance::Request& tolerance);

}  // namespace hlorun
