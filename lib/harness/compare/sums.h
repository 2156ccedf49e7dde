// An error that many elements share, such as a dropped bias, can hide below the noise of each. It
// shows in their sum, where the noise partly cancels.
#pragma once

#include <string>

#include "harness/compare/array_noise.h"

namespace hlorun {

struct SumsFinding {
  std::string sums;  // which, such as "the sums over dimensions 0, 1"
  ArrayNoise::Finding finding;
};

// For the sums along each dimension, along all but each, and of all, and for the array's scale.
// `noise` is that of the real array's `samples`.
std::vector<SumsFinding> ExamineSums(const ArrayNoise& noise, const Samples& samples,
                                     std::span<const double> actual,
                                     std::span<const double> expected);

}  // namespace hlorun
