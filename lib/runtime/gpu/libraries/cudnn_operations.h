#pragma once

#include "ir/module.h"
#include "runtime/gpu/libraries/cudnn_descriptor.h"

namespace hlorun {

// The operations of a convolution call. Its operands and then its result are the tensors 1, 2, ...
std::vector<Descriptor> OperationsOf(const CudnnApi& api, const Instruction& call);

}  // namespace hlorun
