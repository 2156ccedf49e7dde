// From fused computations to NVPTX kernels, for a GPU or for the simulator.
#pragma once

#include "codegen/program.h"

namespace llvm {
class Module;
}  // namespace llvm

namespace hlorun::codegen::gpu {

// One thread for each element of the result.
void Schedule(Routine& routine, const Computation& fused);

std::string KernelName(int64_t routine, int64_t part);
int64_t BlockSizeOf(const Kernel& kernel);
void EmitKernels(llvm::Module& module, const Program& program);

// Brings in the math functions that the module calls.
void LinkLibdevice(llvm::Module& module);
// Makes each kernel a SimulatedKernel::Thread, and the math functions the host's.
void RetargetToHost(llvm::Module& module);

}  // namespace hlorun::codegen::gpu
