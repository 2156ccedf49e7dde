// What a comparison finds in one array, by given bounds or by the noise.
#pragma once

#include <string>

#include "harness/compare/array_noise.h"
#include "harness/compare/lineage.h"
#include "harness/compare/tolerance.h"

namespace hlorun {

struct OutputVerdict {
  struct Element {
    int64_t position;
    std::string note;  // its error, or its bound
  };
  static constexpr size_t kElementsShown = 5;

  std::string failure;  // such as "3 of 64 elements differ beyond the measured noise", or empty
  std::vector<Element> worst;
  std::string advice;
  double share = 0;  // of what is allowed
  // The least relative change of all elements that would fail.
  std::optional<double> sensitivity;
  bool is_telling = true;  // not if every expected value is NaN or hidden by the absolute bound
  bool is_all_noise = false;
  bool is_clear = true;  // or else more runs may change it

  bool fails() const { return !failure.empty(); }
};

OutputVerdict HoldToBounds(const Literal& actual, const Literal& expected, Bounds bounds,
                           bool tells_zeros_apart);

// There must be an ordinary sample.
OutputVerdict HoldToNoise(const Literal& actual, const Literal& expected, const Samples& samples,
                          Lineage lineage);

}  // namespace hlorun
