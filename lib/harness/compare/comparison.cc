#include "harness/compare/comparison.h"

#include <fmt/format.h>

#include <cmath>

#include "ir/printing/literal_printer.h"

namespace hlorun {
namespace {

constexpr size_t kElementsShown = 5;

struct Miss {
  int64_t position;
  Bounds error;
};

// NaNs match each other, and an infinity only itself.
double Distance(double actual, double expected, bool is_exact) {
  if (std::isnan(actual) || std::isnan(expected))
    return std::isnan(actual) && std::isnan(expected) ? 0 : INFINITY;
  if (actual != expected) return std::abs(actual - expected);
  return is_exact && std::signbit(actual) != std::signbit(expected)
             ? std::numeric_limits<double>::denorm_min()
             : 0;
}

Bounds ErrorOf(Type type, Scalar actual, Scalar expected, bool is_exact) {
  if (actual == expected) return {};
  const std::complex<double> a = ToComplex(type, actual), e = ToComplex(type, expected);
  const bool is_above =
      IsSigned(type) ? static_cast<int64_t>(actual.bits) > static_cast<int64_t>(expected.bits)
                     : actual.bits > expected.bits;
  const double error = IsInexact(type)
                           ? std::hypot(Distance(a.real(), e.real(), is_exact),
                                        Distance(a.imag(), e.imag(), is_exact))
                           : static_cast<double>(is_above ? actual.bits - expected.bits
                                                          : expected.bits - actual.bits);
  return {error, error == 0 ? 0 : std::isfinite(std::abs(e)) ? error / std::abs(e) : INFINITY};
}

// To two digits, so that the printed bound still passes.
double RoundedUp(double bound) {
  const double unit = std::pow(10, std::floor(std::log10(bound)) - 1);
  return std::isnormal(unit) ? (std::floor(bound / unit) + 1) * unit : bound;
}

class ArrayComparison {
 public:
  ArrayComparison(const Literal& actual, const Literal& expected, const Tolerance& tolerance)
      : actual_(actual), expected_(expected), bounds_(tolerance.For(expected)) {
    for (int64_t i = 0, size = expected.size(); i < size; ++i) {
      const Bounds error =
          ErrorOf(expected.type(), actual.Get(i), expected.Get(i), tolerance.is_exact());
      if (error.absolute > bounds_.absolute && error.relative > bounds_.relative)
        Record({i, error});
      if (!is_telling_)
        is_telling_ = std::abs(ToComplex(expected.type(), expected.Get(i))) >= bounds_.absolute;
    }
  }

  // Whether some expected value is neither NaN nor hidden by the absolute bound.
  bool is_telling() const { return is_telling_; }

  std::string Report(std::string_view name) const {
    if (count_ == 0) return "";
    std::string text = fmt::format(
        "{} ({}): {} of {} elements differ beyond abs {:.3g} and rel {:.3g}\n", name,
        ToString(expected_.shape()), count_, expected_.size(), bounds_.absolute, bounds_.relative);
    for (const auto& [position, error] : worst_) {
      text += fmt::format("  at [{}]: actual {}, expected {} (abs {:.3g}, rel {:.3g})\n",
                          fmt::join(Unflatten(position, expected_.dims()), ", "),
                          ToString(actual_.type(), actual_.Get(position)),
                          ToString(actual_.type(), expected_.Get(position)), error.absolute,
                          error.relative);
    }
    if (std::isinf(largest_.absolute))
      return text + "  no bound would pass: a NaN or an infinity differs\n";
    text += fmt::format("  would pass with --abs-error={:.2g} --rel-error={:.2g}",
                        RoundedUp(largest_.absolute), RoundedUp(bounds_.relative));
    if (std::isinf(largest_.relative)) return text + "\n";
    return text + fmt::format(", or with --abs-error={:.2g} --rel-error={:.2g}\n",
                              RoundedUp(bounds_.absolute), RoundedUp(largest_.relative));
  }

 private:
  void Record(const Miss& miss) {
    ++count_;
    largest_ = {std::max(largest_.absolute, miss.error.absolute),
                std::max(largest_.relative, miss.error.relative)};
    worst_.insert(
        std::ranges::find_if(
            worst_, [&](const Miss& other) { return other.error.absolute < miss.error.absolute; }),
        miss);
    if (worst_.size() > kElementsShown) worst_.pop_back();
  }

  const Literal &actual_, &expected_;
  Bounds bounds_, largest_;
  std::vector<Miss> worst_;
  int64_t count_ = 0;
  bool is_telling_ = false;
};

}  // namespace

Comparison Compare(const Literal& actual, const Literal& expected, const Tolerance& tolerance) {
  if (!Compatible(actual.shape(), expected.shape())) {
    return {fmt::format("the result is {}, but {} was expected\n", ToString(actual.shape()),
                        ToString(expected.shape()))};
  }
  Comparison comparison;
  bool has_elements = false, is_telling = false;
  const std::vector<Literal> actuals = actual.Leaves(), expecteds = expected.Leaves();
  for (size_t i = 0; i < actuals.size(); ++i) {
    if (!actuals[i].shape().is_array()) continue;
    const ArrayComparison array(actuals[i], expecteds[i], tolerance);
    comparison.mismatch +=
        array.Report(actual.shape().is_tuple() ? fmt::format("output {}", i) : "the result");
    has_elements = has_elements || actuals[i].size() > 0;
    is_telling = is_telling || array.is_telling();
  }
  if (!is_telling) {
    comparison.caveat = has_elements
                            ? "every expected value is NaN or within the absolute bound of zero"
                            : "the result has no elements, so only its shape was compared";
  }
  return comparison;
}

}  // namespace hlorun
