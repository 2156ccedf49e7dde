#include "harness/compare/tolerance.h"

#include <cmath>

#include "ir/on_devices.h"
#include "ir/values/magnitude.h"

namespace hlorun {
namespace {

// The absolute bound is a share of the array's typical magnitude. In a narrow float, one rounding
// that goes the other way is a whole step.
Bounds BoundsForPrecision(int mantissa_bits) {
  if (mantissa_bits > 23) return {1e-10, 1e-9};
  if (mantissa_bits == 23) return {2e-4, 1e-3};
  return {std::ldexp(8, -mantissa_bits), std::ldexp(2, -mantissa_bits)};
}

// Of the elements that are neither masks nor outliers. Masks, which may be most of an array, lie
// above a wide gap in the magnitudes. Outliers lie far above the median of the rest.
Magnitudes OrdinaryMagnitudesOf(const Literal& array) {
  constexpr int kGapInOctaves = 8, kOctavesAboveMedian = 5, kStrayShare = 100;
  struct Octave {
    double count = 0, sum = 0, largest = 0;
  };
  constexpr int kLowest =
      std::numeric_limits<double>::min_exponent - std::numeric_limits<double>::digits;
  std::vector<Octave> octaves(std::numeric_limits<double>::max_exponent - kLowest);
  double count = 0;
  for (int64_t i = 0, size = array.size(); i < size; ++i) {
    const double magnitude = std::abs(ToComplex(array.type(), array.Get(i)));
    if (!std::isfinite(magnitude) || magnitude == 0) continue;
    Octave& octave = octaves[std::ilogb(magnitude) - kLowest];
    octave = {octave.count + 1, octave.sum + magnitude, std::max(octave.largest, magnitude)};
    ++count;
  }
  if (count == 0) return {};
  const auto quantile = [&](double wanted) {
    int64_t i = 0;
    double below = octaves[0].count;
    while (below < wanted) below += octaves[++i].count;
    return i;
  };
  int64_t top = quantile(count / kStrayShare);
  for (int64_t i = top; i < std::min(std::ssize(octaves), top + kGapInOctaves + 1); ++i) {
    if (octaves[i].count > 0) top = i;
  }
  const auto up_to = [&](int64_t last) {
    Octave all;
    for (const Octave& octave : std::span(octaves).first(last + 1))
      all = {all.count + octave.count, all.sum + octave.sum, std::max(all.largest, octave.largest)};
    return all;
  };
  const Octave ordinary =
      up_to(std::min(top, quantile(up_to(top).count / 2) + kOctavesAboveMedian));
  return {ordinary.sum / ordinary.count, ordinary.largest};
}

}  // namespace

Tolerance::Tolerance(const Request& request, const Module& module)
    : request_(request), names_(module), is_stacked_(module.config.is_stacked) {
  for (const Computation* computation : module.CalledComputations()) {
    for (const Instruction* x : computation->instructions()) {
      is_approximate_ =
          is_approximate_ || x->Has(kApproximate) || x->Is(Op::kCustomCall) ||
          (x->Has(kCollective) && !x->called.empty() && IsInexact(x->called[0]->root->type())) ||
          x->Is(Op::kRng) || IsComplex(x->type());
      rounds_ = rounds_ || is_approximate_ || (IsInexact(x->type()) && x->Has(kElementwise));
      if (IsInexact(x->type()) && !x->operands.empty() && !x->Has(kView)) {
        fewest_mantissa_bits_ =
            std::min(fewest_mantissa_bits_, FormatOf(PartType(x->type())).mantissa_bits);
      }
    }
  }
}

Tolerance Tolerance::ForOutfeed() const {
  Tolerance same = *this;
  same.request_.ignored_outputs.clear();
  same.names_ = {};
  return same;
}

Bounds Tolerance::For(const Literal& expected) const {
  const Type type = expected.type();
  if (request_.absolute || request_.relative)
    return {request_.absolute.value_or(0), request_.relative.value_or(0)};
  if (request_.is_exact || !IsInexact(type)) return {};

  const auto [typical, largest] = OrdinaryMagnitudesOf(expected);
  const int own_bits = FormatOf(PartType(type)).mantissa_bits;
  Bounds bounds =
      BoundsForPrecision(is_approximate_ ? std::min(own_bits, fewest_mantissa_bits_) : own_bits);
  bounds.absolute *= is_approximate_ ? typical : 0;
  // Whatever happened on the way, a result of full precision that is 1% off fails.
  constexpr double kUnderOnePercent = 0.009;
  const double limit = IsNarrowFloat(PartType(type)) ? 0.25 : kUnderOnePercent;
  bounds = {std::min(bounds.absolute, limit * largest), std::min(bounds.relative, limit)};
  if (!rounds_) return bounds;
  return {std::max(bounds.absolute, DecodeFloat(PartType(type), 1)),
          std::max(bounds.relative, std::ldexp(1, -own_bits))};
}

}  // namespace hlorun
