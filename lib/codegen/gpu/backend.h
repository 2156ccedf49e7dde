// The GPU backend. It takes a module that has been through LowerToKernels.
#pragma once

#include "codegen/options.h"
#include "passes/passes.h"
#include "runtime/gpu/gpu_device.h"
#include "runtime/program.h"

namespace hlorun::codegen::gpu {

// Any call that the device's libraries refuse is expanded, by passes in `context`.
std::unique_ptr<const Program> Compile(LoweredModule lowered, GpuDevice& device,
                                       const PassContext& context, const CodeOptions& options);

// It needs no device.
std::string Emit(const Module& module, Stage stage, const TargetTraits& traits,
                 const CodeOptions& options);

}  // namespace hlorun::codegen::gpu
