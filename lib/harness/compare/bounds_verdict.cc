#include <fmt/format.h>

#include <cmath>

#include "harness/compare/output_verdict.h"

namespace hlorun {
namespace {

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

std::string BoundsThatPass(Bounds bounds, Bounds largest) {
  if (std::isinf(largest.absolute)) return "no bound would pass: a NaN or an infinity differs";
  std::string text = fmt::format("would pass with --abs-error={:.2g} --rel-error={:.2g}",
                                 RoundedUp(largest.absolute), RoundedUp(bounds.relative));
  if (std::isinf(largest.relative)) return text;
  return text + fmt::format(", or with --abs-error={:.2g} --rel-error={:.2g}",
                            RoundedUp(bounds.absolute), RoundedUp(largest.relative));
}

}  // namespace

OutputVerdict HoldToBounds(const Literal& actual, const Literal& expected, Bounds bounds,
                           bool tells_zeros_apart) {
  OutputVerdict verdict;
  std::vector<Miss> worst;
  Bounds largest;
  int64_t count = 0;
  double largest_value = -1;
  for (int64_t i = 0, size = expected.size(); i < size; ++i) {
    const Scalar wanted = expected.Get(i);
    const double value = std::abs(ToComplex(expected.type(), wanted));
    if (value > largest_value) largest_value = value;
    const Bounds error = ErrorOf(expected.type(), actual.Get(i), wanted, tells_zeros_apart);
    if (error.absolute == 0) continue;
    verdict.share = std::max(verdict.share, std::fmin(error.absolute / bounds.absolute,
                                                      error.relative / bounds.relative));
    if (error.absolute <= bounds.absolute || error.relative <= bounds.relative) continue;
    ++count;
    largest = {std::max(largest.absolute, error.absolute),
               std::max(largest.relative, error.relative)};
    const auto is_less = [&](const Miss& other) { return other.error.absolute < error.absolute; };
    worst.insert(std::ranges::find_if(worst, is_less), {i, error});
    if (worst.size() > OutputVerdict::kElementsShown) worst.pop_back();
  }
  verdict.is_telling = largest_value >= bounds.absolute;
  if (largest_value > 0 && (bounds.relative > 0 || bounds.absolute > 0))
    verdict.sensitivity = std::max(bounds.relative, bounds.absolute / largest_value);
  if (count == 0) return verdict;
  verdict.failure = fmt::format("{} of {} elements differ beyond abs {:.3g} and rel {:.3g}", count,
                                expected.size(), bounds.absolute, bounds.relative);
  for (const auto& [position, error] : worst) {
    verdict.worst.push_back(
        {position, fmt::format("abs {:.3g}, rel {:.3g}", error.absolute, error.relative)});
  }
  verdict.advice = BoundsThatPass(bounds, largest);
  return verdict;
}

}  // namespace hlorun
