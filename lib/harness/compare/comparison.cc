#include "harness/compare/comparison.h"

#include <fmt/format.h>

#include <cmath>

#include "harness/compare/array_noise.h"
#include "harness/compare/nan_count.h"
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

// A part that is not finite matches or does not, and says nothing of the other's rounding.
double FiniteSize(std::complex<double> z) {
  const auto finite = [](double part) { return std::isfinite(part) ? part : 0; };
  return std::min(std::hypot(finite(z.real()), finite(z.imag())),
                  std::numeric_limits<double>::max());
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
  return {error, error == 0 ? 0 : error / FiniteSize(e)};
}

// To two digits, so that the printed bound still passes.
double RoundedUp(double bound) {
  const double unit = std::pow(10, std::floor(std::log10(bound)) - 1);
  return std::isnormal(unit) ? (std::floor(bound / unit) + 1) * unit : bound;
}

std::string Described(const Literal& actual, const Literal& expected, int64_t position,
                      bool is_stacked) {
  const Dims index = Unflatten(position, expected.dims());
  return fmt::format("  at [{}]{}: actual {}, expected {}", fmt::join(index, ", "),
                     is_stacked && !index.empty() ? fmt::format(", on device {}", index[0]) : "",
                     ToString(actual.type(), actual.Get(position)),
                     ToString(actual.type(), expected.Get(position)));
}

class ArrayComparison {
 public:
  ArrayComparison(const Literal& actual, const Literal& expected, const Tolerance& tolerance)
      : actual_(actual),
        expected_(expected),
        bounds_(tolerance.For(expected)),
        is_stacked_(tolerance.is_stacked()) {
    for (int64_t i = 0, size = expected.size(); i < size; ++i) {
      const Bounds error =
          ErrorOf(expected.type(), actual.Get(i), expected.Get(i), tolerance.request().is_exact);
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
      text += fmt::format("{} (abs {:.3g}, rel {:.3g})\n",
                          Described(actual_, expected_, position, is_stacked_), error.absolute,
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
  bool is_stacked_;
  std::vector<Miss> worst_;
  int64_t count_ = 0;
  bool is_telling_ = false;
};

// Empty if the difference is within the noise.
std::string ReportOfNoise(std::string_view name, const Literal& actual, const Literal& expected,
                          const ArrayNoise& noise, bool is_stacked) {
  const ArrayNoise::Finding finding = noise.Examine(actual, expected);
  if (finding.is_within()) return "";
  std::string text = fmt::format("{} ({}): ", name, ToString(expected.shape()));
  text += finding.outliers > finding.outliers_allowed
              ? fmt::format("{} of {} elements differ beyond the measured noise\n",
                            finding.outliers, expected.size())
              : fmt::format(
                    "the differences are {:.2g} times the measured noise in root mean square, "
                    "where chance allows {:.2g}\n",
                    finding.root_mean_square, finding.root_mean_square_allowed);
  std::vector<std::pair<double, int64_t>> worst;
  for (int64_t i = 0; i < expected.size(); ++i) {
    const double error = ErrorOf(expected.type(), actual.Get(i), expected.Get(i), false).absolute;
    if (error > 0)
      worst.emplace_back(-error / std::min(noise.BoundAt(i), std::numeric_limits<double>::max()),
                         i);
  }
  const auto shown = std::ranges::next(worst.begin(), kElementsShown, worst.end());
  std::ranges::partial_sort(worst, shown);
  for (const auto& [excess, i] : std::span(worst.begin(), shown))
    text += fmt::format("{} (noise allows {:.3g})\n", Described(actual, expected, i, is_stacked),
                        noise.BoundAt(i));
  return text;
}

// "output 3", or "outputs 3, 5".
std::string NameOf(const Dims& outputs, const Literal& whole) {
  constexpr size_t kMostNamed = 8;
  if (!whole.shape().is_tuple()) return "the result";
  return fmt::format(
      "output{} {}{}", outputs.size() > 1 ? "s" : "",
      fmt::join(outputs | std::views::take(kMostNamed), ", "),
      outputs.size() > kMostNamed ? fmt::format(" and {} more", outputs.size() - kMostNamed) : "");
}

}  // namespace

Comparison Compare(const Literal& actual, const Literal& expected, const Tolerance& tolerance,
                   const NoiseOfLeaf& noise_of) {
  if (!Compatible(actual.shape(), expected.shape())) {
    return {fmt::format("the result is {}, but {} was expected\n", ToString(actual.shape()),
                        ToString(expected.shape()))};
  }
  Comparison comparison;
  bool has_elements = false, is_telling = false;
  Dims ignored, only_within_noise, all_noise;
  const std::vector<Literal> actuals = actual.Leaves(), expecteds = expected.Leaves();
  for (int64_t i = 0; i < std::ssize(actuals); ++i) {
    if (Contains(tolerance.request().ignored_outputs, i)) ignored.push_back(i);
    if (!actuals[i].shape().is_array() || Contains(ignored, i)) continue;
    has_elements = has_elements || actuals[i].size() > 0;
    const ArrayNoise* measured = tolerance.is_measured() && noise_of ? noise_of(i) : nullptr;
    const ArrayNoise* noise = measured;
    std::string report;
    if (measured != nullptr) {
      is_telling = is_telling || actuals[i].size() > 0;
      report = ReportOfNoise(NameOf({i}, actual), actuals[i], expecteds[i], *measured,
                             tolerance.is_stacked());
    } else {
      const ArrayComparison array(actuals[i], expecteds[i], tolerance);
      is_telling = is_telling || array.is_telling();
      report = array.Report(NameOf({i}, actual));
      if (!report.empty() && tolerance.yields_to_noise() && noise_of) noise = noise_of(i);
      if (noise != nullptr && noise->Examine(actuals[i], expecteds[i]).is_within()) {
        only_within_noise.push_back(i);
        report.clear();
      }
    }
    if (noise != nullptr && report.empty() && noise->is_all_noise()) all_noise.push_back(i);
    comparison.mismatch += report;
  }
  const auto remark = [&](const Dims& outputs, fmt::format_string<std::string> text) {
    if (!outputs.empty()) comparison.remarks.push_back(fmt::format(text, NameOf(outputs, actual)));
  };
  remark(ignored, "warning: {} left out of the comparison");
  remark(only_within_noise,
         "note: outside the default bounds, but within the module's own rounding noise: {}");
  remark(all_noise,
         "warning: nothing but rounding noise, so that any values of that size would pass: {}");
  if (!comparison.mismatch.empty()) return comparison;
  if (!is_telling) {
    comparison.remarks.emplace_back(
        has_elements ? "warning: every expected value is NaN or within the absolute bound of zero"
        : ignored.empty() ? "warning: the result has no elements, so only its shape was compared"
                          : "warning: no elements are left to compare");
  } else if (const std::optional<std::string> warning = WarningOfNans(expected)) {
    comparison.remarks.push_back(*warning);
  }
  return comparison;
}

std::optional<std::string> WarningOfNans(const Literal& value) {
  // In a shorter array, they are seen.
  constexpr int64_t kFewestElements = 16, kLargeShare = 10;
  Dims outputs;
  int64_t nans = 0, elements = 0;
  for (int64_t output = 0; const Literal& leaf : value.Leaves()) {
    const int64_t size = IsInexact(leaf.type()) ? leaf.size() : 0;
    const int64_t count = NanCount(leaf);
    if (count > 0 && (count == size || (size >= kFewestElements && count * kLargeShare >= size))) {
      outputs.push_back(output);
      nans += count;
      elements += size;
    }
    ++output;
  }
  if (outputs.empty()) return std::nullopt;
  return fmt::format(
      "warning: {}% of {} is NaN, which matches any NaN; try --find-nan, or --input-mode=model",
      100 * nans / elements, NameOf(outputs, value));
}

}  // namespace hlorun
