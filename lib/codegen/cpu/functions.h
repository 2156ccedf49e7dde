// The native functions of a program: one for each kernel that is called, and one for each
// outermost loop or conditional. Those have their small kernels inlined and their scalars in
// registers, and call back for any other step.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "codegen/buffers/scheduled_plan.h"
#include "codegen/cpu/lanes.h"
#include "codegen/llvm/compiler.h"
#include "codegen/llvm/emitter.h"
#include "runtime/cpu/cpu_program.h"

namespace hlorun::codegen::cpu {

struct Function {
  static constexpr int64_t kOverhead = 30;  // in nodes, of compiling any function

  std::string name;
  const Kernel* kernel = nullptr;
  const Step* control = nullptr;
  Effort effort = Effort::kKernels;
  int64_t size = 0;  // in nodes, as a measure of the time that it takes to compile
};

struct Functions {
  Functions(const ScheduledPlan& plan, double executions);

  std::vector<Function> list;
  absl::flat_hash_map<const Step*, int64_t> callback_numbers;
};

void EmitKernelFunction(llvm::Module& module, const Function& function,
                        const EmitterTarget& target);
void EmitControlFunction(llvm::Module& module, const Function& function,
                         const EmitterTarget& target, const ScheduledPlan& plan,
                         const Functions& functions);

}  // namespace hlorun::codegen::cpu
