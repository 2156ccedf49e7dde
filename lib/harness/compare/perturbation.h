// Monte Carlo arithmetic, as a transformation of the module, so that it runs at a backend's speed.
#pragma once

#include "passes/passes.h"

namespace hlorun {

// A copy that has only common ops, with no calls, fusions or dynamic dimensions. Its signature is
// as runtime/signature.h describes.
std::unique_ptr<Module> InCommonOps(const Module& module, const PassContext& context);

// Such a module with each rounding perturbed at random. It takes two more u32 scalars, a seed and a
// scale (see RoundingErrors). It holds f16 and bf16 values in f32, its results too.
std::unique_ptr<Module> Perturbed(const Module& plain, bool allows_tf32);

}  // namespace hlorun
