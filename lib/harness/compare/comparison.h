#pragma once

#include <functional>
#include <string>

#include "harness/compare/tolerance.h"

namespace hlorun {

class ArrayNoise;

struct Comparison {
  std::string mismatch;  // the report, or empty if the values agree
  // A line each: what was left out, what could hardly have failed, what passed only as noise.
  std::vector<std::string> remarks;
};

// Null where it is not known.
using NoiseOfLeaf = std::function<const ArrayNoise*(size_t leaf)>;

Comparison Compare(const Literal& actual, const Literal& expected, const Tolerance& tolerance,
                   const NoiseOfLeaf& noise_of = nullptr);

// A warning if much of `value` is NaN, since a NaN matches any other.
std::optional<std::string> WarningOfNans(const Literal& value);

}  // namespace hlorun
