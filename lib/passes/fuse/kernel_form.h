// The one place that decides what kind of kernel a fusion is.
#pragma once

#include "ir/module.h"
#include "target/target.h"

namespace hlorun {

KernelForm FormOfKernel(const Computation& fused, const Target& target);

// Stores it in each fusion that will run, and in the fusions inside those.
void RecordKernelForms(Module& module, const Target& target);

}  // namespace hlorun
