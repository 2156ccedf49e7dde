#pragma once

#include <optional>

#include "harness/compare/output_names.h"

namespace hlorun {

// An element fails when its error exceeds both.
struct Bounds {
  double absolute = 0;
  double relative = 0;
};

enum class ToleranceKind : uint8_t { kMeasured, kFixed };
constexpr auto Spellings(ToleranceKind) { return Spelled("measured", "fixed"); }

// The user's bounds, or else the fixed ones for what the module computes.
class Tolerance {
 public:
  // Giving either bound makes the other zero. With `is_exact`, -0 also differs from +0.
  struct Request {
    std::optional<double> absolute, relative;
    bool is_exact = false;
    ToleranceKind kind = ToleranceKind::kMeasured;
    Dims ignored_outputs;      // by leaf
    bool allows_tf32 = false;  // on either side
    bool reports_all = false;  // or else what fits a screen

    bool has_bounds() const { return absolute || relative || is_exact; }
    bool is_measured() const { return kind == ToleranceKind::kMeasured && !has_bounds(); }
  };

  Tolerance(const Request& request, const Module& module);

  const Request& request() const { return request_; }
  const OutputNames& names() const { return names_; }
  // The same for arrays that are not the module's result.
  Tolerance ForOutfeed() const;
  bool is_measured() const { return request_.is_measured(); }
  // Whether the first index of each array is a device.
  bool is_stacked() const { return is_stacked_; }
  Bounds For(const Literal& expected) const;

 private:
  Request request_;
  OutputNames names_;
  bool is_stacked_;
  int fewest_mantissa_bits_ = 52;  // among the floats that follow from an approximate op
  bool is_approximate_ = false;    // whether our own backends may differ at all
  bool rounds_ = false;
};

}  // namespace hlorun
