#pragma once

#include <absl/functional/function_ref.h>

#include "passes/passes.h"

namespace hlorun {

// In a module that has been through LowerToKernels, makes kernels of the library calls that a
// device's libraries turn out to refuse. Returns a line for the user on each.
std::vector<std::string> ExpandRefusedCalls(Module& module, const PassContext& context,
                                            absl::FunctionRef<bool(const Instruction&)> is_taken);

}  // namespace hlorun
