#include "passes/legalize/convolution_gradients.h"

namespace hlorun {

Instruction* ExchangeFeatures(Builder& b, Instruction* filter, const Dims& labels, int64_t groups) {
  const Dims taps = Pick(filter->dims(), labels), spatial(taps.begin() + 2, taps.end());
  filter = b.Reshape(b.Transpose(filter, labels),
                     Join(Dims{groups, taps[0] / groups, taps[1]}, spatial));
  filter = b.Transpose(filter, Join(Dims{0, 2, 1}, Sequence(std::ssize(spatial), 3)));
  return b.Reshape(filter, Join(Dims{groups * taps[1], taps[0] / groups}, spatial));
}

ConvolutionLabels FilterGradientLabels(const ConvolutionLabels& labels) {
  ConvolutionLabels gradient{labels.input, labels.output, labels.filter};
  for (Dims* array : {&gradient.input, &gradient.filter, &gradient.output})
    std::swap((*array)[0], (*array)[1]);
  return gradient;
}

}  // namespace hlorun
