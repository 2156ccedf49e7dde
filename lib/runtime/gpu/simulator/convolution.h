// The arithmetic of the simulated cuDNN.
#pragma once

#include <vector>

#include "ir/values/dims.h"

namespace hlorun::simulator {

// Its sizes are in cuDNN's order, N C spatial, and its values in the order N spatial C.
struct Tensor {
  Dims sizes;
  std::vector<double> values;
  bool is_f32 = false;
};

struct Geometry {
  Dims padding, strides, dilations;
  bool flips_filter;
};

// Computes whichever of the three `wanted` is, which starts as zeros, from the other two.
void Convolve(const Geometry& geometry, Tensor& x, Tensor& w, Tensor& y, const Tensor& wanted);

}  // namespace hlorun::simulator
