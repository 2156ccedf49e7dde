#pragma once

#include "ir/module.h"
#include "runtime/gpu/libraries/cudnn_descriptor.h"

namespace hlorun {

// The operations of a convolution call. Its operands and then its result are the tensors 1, 2, ...
std::vector<Descriptor> OperationsOf(const CudnnApi& api, const Instruction& call);

// cuDNN's engines scale a convolution only in the step that adds a side input. A call with a scale
// and no side input gives its result for one, under the next id, with a factor of 0.
bool NamesResultTwice(const Instruction& call);

}  // namespace hlorun
