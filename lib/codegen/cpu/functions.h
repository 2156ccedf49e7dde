// The native functions of a program: one for each kernel that is called, and one for each
// outermost loop or conditional. Those have their small kernels inlined and their scalars in
// registers, and call back for any other step.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "codegen/buffers/program.h"
#include "codegen/cpu/target.h"
#include "codegen/llvm/emitter.h"

namespace hlorun::codegen::cpu {

using KernelFunction = void(std::byte* const* arguments, int64_t first_task, int64_t end_task,
                            std::byte* scratch);
// `perform(runner, first, end)` carries out those steps of Functions::callbacks. `addresses` has
// one for each buffer.
using ControlFunction = void(std::byte* const* addresses, std::byte* arena, std::byte* scratch,
                             void (*perform)(void*, int64_t, int64_t), void* runner);

struct Function {
  std::string name;
  const Kernel* kernel = nullptr;
  const Step* control = nullptr;
  Effort effort = Effort::kKernels;
  int64_t size = 0;  // in nodes, as a measure of the time that it takes to compile
};

struct Functions {
  explicit Functions(const Program& program);

  std::vector<Function> list;
  absl::flat_hash_map<const Step*, int64_t> callback_numbers;
  std::vector<const Step*> callbacks;
};

void EmitKernelFunction(llvm::Module& module, const Function& function,
                        const EmitterTarget& target);
void EmitControlFunction(llvm::Module& module, const Function& function,
                         const EmitterTarget& target, const Program& program,
                         const Functions& functions);

}  // namespace hlorun::codegen::cpu
