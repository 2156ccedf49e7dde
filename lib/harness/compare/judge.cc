#include "harness/compare/judge.h"

#include <cmath>

#include "harness/compare/typed_golden.h"
#include "harness/triage/widening.h"
#include "support/memory.h"

namespace hlorun {
namespace {

// A verdict that is still unclear at kFull stands, but that a choice gets a last search for rivals.
constexpr Effort kUsual = {9, 3}, kFull = {24, 6}, kForRivals = {24, 48};
constexpr std::array kEfforts = {Effort{4, 0}, Effort{6, 0}, kUsual, kFull, kForRivals};

// NaNs match each other, as do zeros.
bool AreEqual(const Literal& actual, const Literal& expected) {
  if (actual == expected) return true;
  return IsInexact(actual.type()) &&
         std::ranges::equal(PartsOf(actual), PartsOf(expected), [](double a, double b) {
           return a == b || (std::isnan(a) && std::isnan(b));
         });
}

// An f32 that overflows does so in every run, which hides whether it only just did.
bool HasInfinityBesideLargest(const Literal& actual, const Literal& expected) {
  if (PartType(actual.type()) != Type::kF32 && actual.type() != Type::kBF16) return false;
  return !std::ranges::equal(PartsOf(actual), PartsOf(expected), [](double a, double b) {
    return std::isinf(a) == std::isinf(b) || std::min(std::abs(a), std::abs(b)) < 0x1p127;
  });
}

}  // namespace

Comparison Judge::Compare(const Literal& actual, const Literal& expected,
                          std::span<const WrittenDigits> digits) {
  return Compare(actual, expected, tolerance_, digits, 0);
}

Comparison Judge::CompareOutfeeds(const Literal& actual, const Literal& expected) {
  return Compare(actual, expected, tolerance_.ForOutfeed(), {},
                 module_.entry->root->shape.LeafCount());
}

Comparison Judge::Compare(const Literal& actual, const Literal& expected,
                          const Tolerance& tolerance, std::span<const WrittenDigits> digits,
                          int64_t first_array) {
  if (!tolerance.is_measured() || !Compatible(actual.shape(), expected.shape()))
    return CompareByBounds(actual, expected, tolerance);
  const std::vector<Literal> actuals = actual.Leaves(), expecteds = expected.Leaves();
  const std::vector<Literal> meant = AsMeant(expecteds, digits, actuals, tolerance);
  Verdicts verdicts;
  std::vector<Pair> unequal;
  for (const int64_t i : OutputsToCompare(expected, tolerance)) {
    verdicts[i] = {};
    if (!AreEqual(actuals[i], meant[i]))
      unequal.push_back({i, first_array + i, actuals[i], meant[i]});
  }
  try {
    if (!unequal.empty()) JudgeByNoise(std::move(unequal), verdicts);
  } catch (const Error& error) {
    if (error.status() == ExitStatus::kBug) throw;
    // The fixed bounds can show a fault, but not that there is none.
    if (Comparison loose = CompareByBounds(actual, expected, tolerance); !loose.mismatch.empty()) {
      loose.warnings.push_back("the noise cannot be measured: " + error.cause());
      return loose;
    }
    throw Error(error.status(), {},
                fmt::format("the results are not equal, and their noise cannot be measured: {}\n"
                            "--tolerance=fixed compares them without it",
                            error.cause()));
  }
  for (auto& [i, verdict] : verdicts) {
    if (verdict.fails()) verdict.advice = HoldToBounds(actuals[i], expecteds[i], {}, false).advice;
  }
  Comparison comparison = Conclude(actual, expected, tolerance, verdicts);
  if (!comparison.is_identical && !comparison.sensitivity && comparison.margin == 0)
    comparison.tightness = meant == expecteds ? "the values are equal, or choices that are as good"
                                              : "the values are equal to the digits that are given";
  return comparison;
}

void Judge::JudgeByNoise(std::vector<Pair> pairs, Verdicts& verdicts) {
  if (!noise_) noise_.emplace(experiment_, module_, arguments_, tolerance_.request().allows_tf32);
  bool has_failed = false;
  std::erase_if(pairs, [&](const Pair& pair) {
    if (!noise_.value().LineageOf(pair.array).is_exact()) return false;
    OutputVerdict& verdict = verdicts[pair.output] =
        HoldToBounds(pair.actual, pair.expected, {}, /*tells_zeros_apart=*/false);
    verdict.failure = verdict.failure.substr(0, verdict.failure.find(" beyond")) +
                      ", and no rounding comes before them";
    return has_failed = true;
  });
  for (const Effort effort : kEfforts) {
    Dims arrays;
    double bytes = 0;
    for (const Pair& pair : pairs) {
      arrays.push_back(pair.array);
      bytes += static_cast<double>(std::max(pair.actual.shape().bytes(), 4 * pair.actual.size()));
    }
    const bool fits = 2 * bytes * static_cast<double>(effort.ordinary + effort.loud) <
                      static_cast<double>(AvailableMemory());
    if (pairs.empty() || (effort.loud > kUsual.loud && (has_failed || !fits))) return;
    if (!fits) MachineFailure("there is not enough memory for the results of a dozen runs");
    noise_->Measure(arrays, effort);
    std::erase_if(pairs, [&](const Pair& pair) {
      const OutputVerdict& verdict = verdicts[pair.output] = VerdictOn(pair, effort);
      has_failed = has_failed || (verdict.is_clear && verdict.fails());
      return verdict.is_clear ||
             (effort.loud == kFull.loud && !noise_.value().LineageOf(pair.array).is_choice());
    });
  }
}

OutputVerdict Judge::VerdictOn(const Pair& pair, Effort effort) {
  Samples samples = noise_.value().SamplesOf(pair.array, pair.actual.dims(), effort);
  if (samples.ordinary.empty()) {
    return {.failure = "no noisy run gave an array of this shape",
            .share = INFINITY,
            .is_clear = false};
  }
  if (pair.array == pair.output && effort.loud > 0 &&
      HasInfinityBesideLargest(pair.actual, pair.expected)) {
    if (const std::optional<Literal> wide =
            EvaluateInF64(experiment_.AsReference(Backend::kInterpreter), module_, arguments_))
      samples.loud.push_back(wide->Leaves()[pair.array]);
  }
  return HoldToNoise(pair.actual, pair.expected, samples, noise_->LineageOf(pair.array));
}

}  // namespace hlorun
