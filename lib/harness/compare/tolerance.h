#pragma once

#include <optional>

#include "ir/module.h"

namespace hlorun {

// An element fails when its error exceeds both.
struct Bounds {
  double absolute = 0;
  double relative = 0;
};

enum class ToleranceKind : uint8_t { kDefault, kMeasured };
constexpr auto Spellings(ToleranceKind) { return Spelled("default", "measured"); }

// The user's bounds, or else defaults from what the module computes.
class Tolerance {
 public:
  // Giving either bound makes the other zero. With `is_exact`, -0 also differs from +0.
  struct Request {
    std::optional<double> absolute, relative;
    bool is_exact = false;
    ToleranceKind kind = ToleranceKind::kDefault;
    Dims ignored_outputs;  // by leaf

    bool has_bounds() const { return absolute || relative || is_exact; }
  };

  Tolerance(const Request& request, const Module& module);

  const Request& request() const { return request_; }
  void IgnoreNothing() { request_.ignored_outputs.clear(); }
  bool is_measured() const {
    return request_.kind == ToleranceKind::kMeasured && !request_.has_bounds();
  }
  // Whether what is outside the bounds may still pass as rounding noise.
  bool yields_to_noise() const { return rounds_ && !request_.has_bounds(); }
  // Whether the first index of each array is a device.
  bool is_stacked() const { return is_stacked_; }
  Bounds For(const Literal& expected) const;

 private:
  Request request_;
  bool is_stacked_;
  int fewest_mantissa_bits_ = 52;  // among the floats that follow from an approximate op
  bool is_approximate_ = false;    // whether our own backends may differ at all
  bool rounds_ = false;
};

}  // namespace hlorun
