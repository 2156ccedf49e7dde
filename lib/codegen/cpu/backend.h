// The CPU backend. Both take a module that has been through LowerToKernels.
#pragma once

#include "codegen/executable.h"

namespace hlorun::codegen::cpu {

// The module must outlive the result.
std::unique_ptr<Executable> Compile(const Module& module, const CompileOptions& options);
std::string Emit(const Module& module, Stage stage, const CompileOptions& options);

}  // namespace hlorun::codegen::cpu
