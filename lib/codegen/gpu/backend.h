// The GPU backend. It takes a module that has been through LowerToKernels and outlives the result,
// and expands any call in it that a library refuses.
#pragma once

#include "codegen/executable.h"

namespace hlorun::codegen::gpu {

std::unique_ptr<Executable> Compile(Module& module, const CompileOptions& options);
std::unique_ptr<Executable> CompileForSimulator(Module& module, const CompileOptions& options);
// These need no device.
std::string Emit(const Module& module, Stage stage, const CompileOptions& options);
std::string Diagnosis(const CompileOptions& options);

}  // namespace hlorun::codegen::gpu
