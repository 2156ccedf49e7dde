#include <fmt/format.h>

#include <cfloat>
#include <cmath>

#include "harness/compare/output_verdict.h"
#include "harness/compare/sums.h"
#include "ir/printing/literal_printer.h"

namespace hlorun {
namespace {

// The sample may be of a wider type.
bool IsSame(const Literal& a, const Literal& b, int64_t i) {
  if (!IsInexact(a.type())) return a.Get(i) == b.Get(i);
  const std::complex<double> x = ToComplex(a.type(), a.Get(i)), y = ToComplex(b.type(), b.Get(i));
  return x == y || (std::isnan(std::abs(x)) && std::isnan(std::abs(y)));
}

// A run for each value that this element takes.
std::vector<const Literal*> RivalsAt(int64_t i, const std::vector<Literal>& runs) {
  std::vector<const Literal*> rivals;
  for (const Literal& run : runs) {
    if (std::ranges::none_of(rivals, [&](const Literal* seen) { return IsSame(*seen, run, i); }))
      rivals.push_back(&run);
  }
  return rivals;
}

// Each side must have what some run chose. Only among a crowd of rivals may the runs have missed
// one.
OutputVerdict HoldToRivals(const Literal& actual, const Literal& expected, const Samples& samples) {
  constexpr size_t kCrowd = 4;
  const std::vector<Literal> runs = Join(samples.ordinary, samples.loud);
  OutputVerdict verdict;
  int64_t wrong = 0, crowded = 0, unseen = 0;
  for (int64_t i = 0; i < expected.size(); ++i) {
    if (IsSame(actual, expected, i)) continue;
    const std::vector<const Literal*> rivals = RivalsAt(i, runs);
    const auto is_rival = [&](const Literal& side) {
      return std::ranges::any_of(rivals, [&](const Literal* run) { return IsSame(side, *run, i); });
    };
    const bool is_crowded = RivalsAt(i, samples.ordinary).size() >= kCrowd;
    crowded += is_crowded ? 1 : 0;
    if (is_rival(actual) && is_rival(expected)) continue;
    ++(is_crowded ? unseen : wrong);
    if (verdict.worst.size() == OutputVerdict::kElementsShown) continue;
    std::vector<std::string> values;
    for (const Literal* run : rivals | std::views::take(kCrowd))
      values.push_back(ToString(run->type(), run->Get(i)));
    verdict.worst.push_back({i, fmt::format("noise allows {}{}", fmt::join(values, " or "),
                                            rivals.size() > kCrowd ? " or others" : "")});
  }
  verdict.is_clear = wrong + unseen == 0;
  verdict.is_all_noise = unseen > 0;
  if (wrong == 0 && 2 * unseen <= crowded + 1) return verdict;
  verdict.share = INFINITY;
  verdict.failure = fmt::format("{} of {} elements are none that the measured noise would choose",
                                wrong + unseen, expected.size());
  return verdict;
}

std::vector<OutputVerdict::Element> WorstOf(const ArrayNoise& noise, std::span<const double> actual,
                                            std::span<const double> expected, int64_t parts_each) {
  std::vector<std::pair<double, int64_t>> excesses;
  for (int64_t i = 0; i < std::ssize(actual); ++i) {
    if (const double distance = noise.DistanceAt(i, actual[i], expected[i]); distance > 0)
      excesses.emplace_back(-distance / std::min(noise.BoundAt(i), DBL_MAX), i);
  }
  const auto shown =
      std::ranges::next(excesses.begin(), OutputVerdict::kElementsShown, excesses.end());
  std::ranges::partial_sort(excesses, shown);
  std::vector<OutputVerdict::Element> worst;
  for (const auto& [excess, i] : std::span(excesses.begin(), shown)) {
    if (std::ranges::count(worst, i / parts_each, &OutputVerdict::Element::position) == 0)
      worst.push_back({i / parts_each, fmt::format("noise allows {:.3g}", noise.BoundAt(i))});
  }
  return worst;
}

// The elements that have one size in all runs, but either sign, as those of an eigenvector may.
Dims OfOpenSign(const Samples& samples) {
  constexpr double kSameSize = 0.99;
  const std::vector<double> first = PartsOf(samples.ordinary[0]);
  std::vector<bool> flips(first.size()), varies(first.size());
  for (const Literal& run : Join(samples.ordinary, samples.loud)) {
    for (size_t i = 0; const double value : PartsOf(run)) {
      const double ratio = std::abs(value / first[i]);
      if (value / first[i] < 0) flips[i] = true;
      const bool keeps_size = ratio > kSameSize && ratio < 1 / kSameSize;
      if (!keeps_size) varies[i] = true;
      ++i;
    }
  }
  Dims open;
  for (int64_t i = 0; i < std::ssize(first); ++i) {
    if (flips[i] && !varies[i]) open.push_back(i);
  }
  return open;
}

Literal WithoutSigns(const Literal& array, const Dims& positions) {
  Literal sizes = array.Clone();
  for (const int64_t i : positions)
    sizes.Set(i, MakeScalar(array.type(), std::abs(ToDouble(array.type(), array.Get(i)))));
  return sizes;
}

// More runs would only show a jump or a NaN that was missed, or correct a deviation by a little.
bool IsFarBeyond(const ArrayNoise::Finding& finding, int64_t count, Lineage lineage) {
  constexpr double kFar = 30;
  constexpr int64_t kSmallestShare = 100;
  return !lineage.may_jump && finding.worst > kFar && std::isfinite(finding.worst) &&
         finding.outliers * kSmallestShare >= count;
}

OutputVerdict HoldToDeviations(const Literal& actual, const Literal& expected,
                               const Samples& samples, Lineage lineage) {
  const std::vector<double> expecteds = PartsOf(expected);
  std::vector<double> actuals = PartsOf(actual);
  // A double may not tell two long integers apart.
  for (int64_t i = 0; IsInteger(actual.type()) && i < actual.size(); ++i) {
    if (actuals[i] == expecteds[i] && actual.Get(i) != expected.Get(i))
      actuals[i] = std::nextafter(actuals[i], INFINITY);
  }
  const ArrayNoise noise(expected.type(), samples);
  const ArrayNoise::Finding finding = noise.Examine(actuals, expecteds);
  OutputVerdict verdict{.share = finding.share(),
                        .is_all_noise = noise.is_all_noise(),
                        .is_clear = finding.is_clearly_within()};
  double sensitivity = finding.sensitivity;
  if (finding.has_outliers()) {
    verdict.failure = fmt::format("{} of {} elements differ beyond the measured noise",
                                  std::min(finding.outliers, expected.size()), expected.size());
    // A few ordinary runs may all round alike, and so show no noise where there is some.
    verdict.is_clear = !samples.loud.empty() && IsFarBeyond(finding, std::ssize(actuals), lineage);
  } else if (verdict.share > 1) {
    verdict.failure = fmt::format(
        "the differences are {:.2g} times the measured noise in root mean square, where chance "
        "allows {:.2g}",
        finding.root_mean_square, finding.root_mean_square_allowed);
  } else if (lineage.is_coarse && !lineage.has_running_totals && IsFloat(expected.type())) {
    // Below the noise of f32, libraries' own biases are all that there is to find.
    for (const auto& [sums, found] : ExamineSums(noise, samples, actuals, expecteds)) {
      verdict.is_clear = verdict.is_clear && found.is_clearly_within();
      sensitivity = std::min(sensitivity, found.sensitivity);
      if (found.share() <= verdict.share) continue;
      verdict.share = found.share();
      if (verdict.share > 1)
        verdict.failure = fmt::format("each element is within its noise, but not {}", sums);
    }
  }
  if (std::isfinite(sensitivity)) verdict.sensitivity = sensitivity;
  if (verdict.fails())
    verdict.worst = WorstOf(noise, actuals, expecteds, IsComplex(expected.type()) ? 2 : 1);
  return verdict;
}

}  // namespace

OutputVerdict HoldToNoise(const Literal& actual, const Literal& expected, const Samples& samples,
                          Lineage lineage) {
  if (lineage.is_choice()) return HoldToRivals(actual, expected, samples);
  const Dims open = lineage.may_jump && IsFloat(expected.type()) ? OfOpenSign(samples) : Dims();
  if (open.empty()) return HoldToDeviations(actual, expected, samples, lineage);
  Samples sizes;
  for (const Literal& run : samples.ordinary) sizes.ordinary.push_back(WithoutSigns(run, open));
  for (const Literal& run : samples.loud) sizes.loud.push_back(WithoutSigns(run, open));
  return HoldToDeviations(WithoutSigns(actual, open), WithoutSigns(expected, open), sizes, lineage);
}

}  // namespace hlorun
