// The steps between a convolution and its gradients. Each is its own inverse.
#pragma once

#include "ir/builder.h"

namespace hlorun {

// The filter for the input's gradient: each group's block has its input and output features
// exchanged. Its dimensions come out in the order output feature, input feature, spatial.
Instruction* ExchangeFeatures(Builder& b, Instruction* filter, const Dims& labels, int64_t groups);

// The filter's gradient convolves the input with the output's gradient, and sums over the batch.
ConvolutionLabels FilterGradientLabels(const ConvolutionLabels& labels);

}  // namespace hlorun
