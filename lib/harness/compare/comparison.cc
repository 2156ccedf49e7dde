#include "harness/compare/comparison.h"

#include <fmt/format.h>

#include <cmath>

#include "harness/compare/nan_count.h"
#include "ir/printing/literal_printer.h"

namespace hlorun {
namespace {

using Verdicts = std::map<int64_t, OutputVerdict>;

std::string Details(std::string_view name, const Literal& actual, const Literal& expected,
                    const OutputVerdict& verdict, bool is_stacked) {
  std::string text =
      fmt::format("{} ({}): {}\n", name, ToString(expected.shape()), verdict.failure);
  for (const auto& [position, note] : verdict.worst) {
    const Dims index = Unflatten(position, expected.dims());
    text += fmt::format("  at [{}]{}: actual {}, expected {} ({})\n", fmt::join(index, ", "),
                        is_stacked && !index.empty() ? fmt::format(", on device {}", index[0]) : "",
                        ToString(actual.type(), actual.Get(position)),
                        ToString(actual.type(), expected.Get(position)), note);
  }
  return verdict.advice.empty() ? text : fmt::format("{}  {}\n", text, verdict.advice);
}

// A table of the failing outputs, worst first, and then the elements of the worst.
std::string Report(Dims failed, const std::vector<Literal>& actuals,
                   const std::vector<Literal>& expecteds, const Tolerance& tolerance,
                   const Verdicts& verdicts) {
  constexpr size_t kMostRows = 8;
  std::ranges::stable_sort(failed, std::greater(), [&](int64_t i) { return verdicts.at(i).share; });
  const bool is_whole = tolerance.request().reports_all;
  const OutputNames& names = tolerance.names();
  std::string text;
  if (failed.size() > 1) {
    const auto rows = failed | std::views::take(is_whole ? failed.size() : kMostRows);
    size_t width = 0;
    for (const int64_t i : rows) width = std::max(width, names.Of(i).size());
    text = fmt::format("{} of {} outputs differ:\n  {:{}}  {:>13}  shape\n", failed.size(),
                       actuals.size(), "output", width, "error/allowed");
    for (const int64_t i : rows) {
      text += fmt::format("  {:{}}  {:>13.3g}  {}\n", names.Of(i), width, verdicts.at(i).share,
                          ToString(expecteds[i].shape()));
    }
    if (rows.size() < failed.size())
      text += fmt::format("  and {} more\n", failed.size() - rows.size());
  }
  for (const int64_t i : failed | std::views::take(is_whole ? failed.size() : 1))
    text += Details(names.Of(i), actuals[i], expecteds[i], verdicts.at(i), tolerance.is_stacked());
  return is_whole || failed.size() == 1 ? text : text + "-v gives the elements of each\n";
}

void NoteTightness(const Tolerance& tolerance, const Verdicts& verdicts, Comparison& comparison) {
  int64_t loosest = 0;
  for (const auto& [i, verdict] : verdicts) {
    if (verdict.is_all_noise || verdict.sensitivity <= comparison.sensitivity) continue;
    comparison.sensitivity = verdict.sensitivity;
    loosest = i;
  }
  if (comparison.is_identical) {
    comparison.sensitivity.reset();
    comparison.tightness = "the bits are equal";
    return;
  }
  comparison.tightness =
      fmt::format("the error is {:.3g}% of what {}", std::ceil(1000 * comparison.margin) / 10,
                  tolerance.is_measured() ? "rounding allows" : "the bounds allow");
  if (!comparison.sensitivity) return;
  comparison.tightness += fmt::format(
      ", and a relative change of {:.2g} would have been seen{}", *comparison.sensitivity,
      verdicts.size() > 1 ? ", even in " + tolerance.names().Of(loosest) : "");
}

}  // namespace

Dims OutputsToCompare(const Literal& expected, const Tolerance& tolerance) {
  Dims outputs;
  for (int64_t i = 0; const Shape* leaf : expected.shape().Leaves()) {
    if (leaf->is_array() && leaf->size() > 0 && !Contains(tolerance.request().ignored_outputs, i))
      outputs.push_back(i);
    ++i;
  }
  return outputs;
}

Comparison Conclude(const Literal& actual, const Literal& expected, const Tolerance& tolerance,
                    const Verdicts& verdicts) {
  const std::vector<Literal> actuals = actual.Leaves(), expecteds = expected.Leaves();
  Comparison comparison{.is_identical = true};
  Dims all_noise;
  bool is_telling = false;
  for (const auto& [i, verdict] : verdicts) {
    if (verdict.fails()) comparison.failed.push_back(i);
    if (!verdict.fails() && verdict.is_all_noise) all_noise.push_back(i);
    comparison.is_identical = comparison.is_identical && actuals[i] == expecteds[i];
    comparison.margin = std::max(comparison.margin, verdict.share);
    is_telling = is_telling || verdict.is_telling;
  }
  const OutputNames& names = tolerance.names();
  std::vector<std::string>& warnings = comparison.warnings;
  const Dims& ignored = tolerance.request().ignored_outputs;
  if (!ignored.empty()) warnings.push_back(names.Of(ignored) + " left out of the comparison");
  if (!comparison.failed.empty()) {
    comparison.mismatch = Report(comparison.failed, actuals, expecteds, tolerance, verdicts);
    return comparison;
  }
  NoteTightness(tolerance, verdicts, comparison);
  if (!all_noise.empty()) {
    warnings.push_back("nothing but rounding noise, so that any values of that size would pass: " +
                       names.Of(all_noise));
  }
  if (!is_telling) {
    warnings.emplace_back(
        !verdicts.empty() ? "every expected value is NaN or within the absolute bound of zero"
        : ignored.empty() ? "the result has no elements, so only its shape was compared"
                          : "no elements are left to compare");
  } else if (const std::optional<std::string> warning = WarningOfNans(expected, names)) {
    warnings.push_back(*warning);
  }
  return comparison;
}

Comparison CompareByBounds(const Literal& actual, const Literal& expected,
                           const Tolerance& tolerance) {
  if (!Compatible(actual.shape(), expected.shape())) {
    return {.mismatch = fmt::format("the result is {}, but {} was expected\n",
                                    ToString(actual.shape()), ToString(expected.shape())),
            .margin = INFINITY};
  }
  const std::vector<Literal> actuals = actual.Leaves(), expecteds = expected.Leaves();
  Verdicts verdicts;
  for (const int64_t i : OutputsToCompare(expected, tolerance)) {
    verdicts[i] = HoldToBounds(actuals[i], expecteds[i], tolerance.For(expecteds[i]),
                               tolerance.request().is_exact);
  }
  return Conclude(actual, expected, tolerance, verdicts);
}

void NoteVerdict(const Comparison& comparison, const Tolerance::Request& tolerance,
                 JobResult& result) {
  const Verdict verdict = !comparison.mismatch.empty() ? Verdict::kDifferent
                          : comparison.is_identical    ? Verdict::kIdentical
                          : tolerance.is_measured()    ? Verdict::kRounding
                                                       : Verdict::kWithinBounds;
  result.verdict = std::max(result.verdict, verdict);
  result.margin = std::max(result.margin.value_or(0), comparison.margin);
  result.sensitivity = std::max(result.sensitivity, comparison.sensitivity);
}

std::optional<std::string> WarningOfNans(const Literal& value, const OutputNames& names) {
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
      "{}% of {} is NaN, which matches any NaN; try --find-nan, or --input-mode=model",
      100 * nans / elements, names.Of(outputs));
}

}  // namespace hlorun
