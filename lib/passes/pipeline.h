// Names the passes, lists them for each kind of backend, and runs them.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "passes/passes.h"

namespace hlorun {

struct Pass {
  std::string_view name;
  bool (*run)(Module&, const PassContext&);
  std::string_view summary;
};
using Pipeline = std::vector<const Pass*>;

std::span<const Pass> AllPasses();
// '-' and '_' are alike in a name. An unknown one is bad input.
Pipeline PassesNamed(const std::vector<std::string>& names);

// What the compiling backends run unless told otherwise. The interpreter runs nothing.
Pipeline OptimizingPasses(Processor processor);

// Removes the passes of these names.
void Disable(Pipeline& pipeline, const std::vector<std::string>& names);

// Verifies the module after each pass that changes it.
void RunPasses(const Pipeline& pipeline, Module& module, const PassContext& context);

// What a backend needs whatever passes were chosen. Both fail with status 3 if the module holds
// something that cannot run. After LowerToKernels, whatever computes is a fusion that has its
// KernelForm, or a call to a library or to the host.
void LowerForInterpreter(Module& module, const PassContext& context);
void LowerToKernels(Module& module, const PassContext& context);

}  // namespace hlorun
