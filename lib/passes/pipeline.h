// Names the passes, lists them for each kind of backend, and runs them.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/module.h"

namespace hlorun {

struct Pass {
  std::string_view name;
  bool (*run)(Module&);
  std::string_view summary;
};
using Pipeline = std::vector<const Pass*>;

std::span<const Pass> AllPasses();
// '-' and '_' are alike in a name. An unknown one is bad input.
Pipeline PassesNamed(const std::vector<std::string>& names);

enum class Processor : uint8_t { kCpu, kGpu };

// What the compiling backends run unless told otherwise. The interpreter runs nothing.
Pipeline OptimizingPasses(Processor processor);

// Verifies the module after each pass that changes it.
void RunPasses(const Pipeline& pipeline, Module& module);

// What a backend needs whatever passes were chosen. Both fail with status 3 if the module holds
// something that cannot run. After LowerToKernels, whatever computes is a fusion of a form that
// kernel_shape.h or row_kernel.h describes, or on a GPU a library call.
void LowerForInterpreter(Module& module);
void LowerToKernels(Module& module, Processor processor);

}  // namespace hlorun
