// The CPU backend. Both take a module that has been through LowerToKernels.
#pragma once

#include "codegen/options.h"
#include "runtime/cpu/host_device.h"
#include "runtime/program.h"

namespace hlorun::codegen::cpu {

// The work is cut up for as many threads as the device has, which also do the compiling.
std::unique_ptr<const Program> Compile(LoweredModule lowered, HostDevice& device,
                                       const CodeOptions& options);
std::string Emit(const Module& module, Stage stage, int64_t threads, const CodeOptions& options);

}  // namespace hlorun::codegen::cpu
