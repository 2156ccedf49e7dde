#pragma once

#include <optional>

#include "ir/module.h"

namespace hlorun {

// An element fails when its error exceeds both.
struct Bounds {
  double absolute = 0;
  double relative = 0;
};

// The user's bounds, or else defaults from what the module computes.
class Tolerance {
 public:
  // Giving either bound makes the other zero. With `is_exact`, -0 also differs from +0.
  struct Request {
    std::optional<double> absolute, relative;
    bool is_exact = false;
  };

  Tolerance(const Request& request, const Module& module);

  bool is_exact() const { return request_.is_exact; }
  Bounds For(const Literal& expected) const;

 private:
  Request request_;
  int fewest_mantissa_bits_ = 52;  // among the floats that follow from an approximate op
  bool is_approximate_ = false;    // whether backends may differ at all
};

}  // namespace hlorun
