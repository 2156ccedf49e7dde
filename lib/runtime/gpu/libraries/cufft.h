#pragma once

#include <memory>

#include "ir/module.h"
#include "runtime/gpu/context.h"
#include "runtime/gpu/libraries/operation.h"

namespace hlorun {

// For a forward transform of complex numbers. Null if cuFFT cannot plan it.
std::shared_ptr<Operation> PlanFft(const CufftApi& api, const CudaContext& context,
                                   const Instruction& fft);

// An empty one. Fails with status 4 if cuFFT cannot start.
cufftHandle NewFftPlan(const CufftApi& api);

}  // namespace hlorun
