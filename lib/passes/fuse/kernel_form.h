// The one place that decides what kind of kernel a fusion is.
#pragma once

#include "ir/module.h"
#include "passes/target_traits.h"

namespace hlorun {

KernelForm FormOfKernel(const Computation& fused, const TargetTraits& target);

// Stores it in each fusion that will run, and in the fusions inside those.
void RecordKernelForms(Module& module, const TargetTraits& target);

}  // namespace hlorun
