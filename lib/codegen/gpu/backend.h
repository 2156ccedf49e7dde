// The GPU backend. All take a module that has been through LowerToKernels and outlives the result.
#pragma once

#include "codegen/executable.h"

namespace hlorun::codegen::gpu {

std::unique_ptr<Executable> Compile(const Module& module, const CompileOptions& options);
std::unique_ptr<Executable> CompileForSimulator(const Module& module,
                                                const CompileOptions& options);
// Needs no device.
std::string Emit(const Module& module, Stage stage, const CompileOptions& options);

}  // namespace hlorun::codegen::gpu
