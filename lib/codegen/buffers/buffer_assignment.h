#pragma once

#include "codegen/buffers/program.h"

namespace hlorun::codegen {

// The module must have been through LowerToKernels, and outlive the program.
Program PlanProgram(const Module& module, const ProgramOptions& options);

}  // namespace hlorun::codegen
