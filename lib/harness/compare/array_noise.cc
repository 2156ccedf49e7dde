#include "harness/compare/array_noise.h"

#include <cfloat>
#include <cmath>
#include <numbers>
#include <random>

#include "support/arithmetic.h"
#include "support/threads.h"

namespace hlorun {
namespace {

constexpr int64_t kBlock = 256;

double LargestOf(Type type) {
  const Type part = PartType(type);
  return IsFloat(part) ? DecodeFloat(part, FormatOf(part).max_finite_bits()) : INFINITY;
}

// A deviation that is estimated from a dozen runs has Student's tails, and the more elements there
// are, the farther out the worst of them lies. More runs leave the bound where it is, since a
// backend's errors have longer tails than the model's.
double MostDeviations(size_t count) {
  constexpr double kOddsOfFalseAlarm = 1e4, kDegreesOfFreedom = 11;
  const double odds = kOddsOfFalseAlarm * static_cast<double>(count);
  return std::sqrt(kDegreesOfFreedom * (std::pow(odds, 2 / kDegreesOfFreedom) - 1));
}

}  // namespace

double ArrayNoise::Finding::share() const {
  return std::max(has_outliers() ? worst : std::min(worst, 1.0),
                  root_mean_square / root_mean_square_allowed);
}

// A few runs may overstate a deviation by a factor of two, but not the deviations of many elements.
bool ArrayNoise::Finding::is_clearly_within() const {
  constexpr double kClearWorst = 0.5, kClearRootMeanSquare = 1;
  return worst <= kClearWorst && root_mean_square <= kClearRootMeanSquare;
}

void ArrayNoise::Range::Add(double value) {
  if (std::isfinite(value)) {
    low = std::min(low, value);
    high = std::max(high, value);
  } else {
    (std::isnan(value) ? has_nan : value > 0 ? has_infinity : has_negative_infinity) = true;
  }
}

ArrayNoise::ArrayNoise(Type type, const Samples& samples, std::span<const double> floors)
    : type_(type),
      count_(samples.ordinary.at(0).size() * (IsComplex(type) ? 2 : 1)),
      ordinary_runs_(samples.ordinary.size()),
      most_deviations_(MostDeviations(count_)),
      means_(count_),
      deviations_(count_),
      ranges_(count_) {
  constexpr size_t kMostWatched = 4096;
  std::mt19937_64 random(count_);
  for (size_t i = 0; i < std::min(count_, kMostWatched); ++i)
    watched_.push_back(count_ <= kMostWatched ? i : random() % count_);
  AddOrdinaryRuns(samples.ordinary);
  ApplyFloors(floors);
  for (const Literal& run : samples.loud) AddLoudRun(run);
}

void ArrayNoise::AddOrdinaryRuns(const std::vector<Literal>& runs) {
  for (const Literal& run : runs) {
    std::vector<double>& watched = watched_runs_.emplace_back(watched_.size());
    for (size_t i = 0; i < watched_.size(); ++i) ReadParts(run, watched_[i], {&watched[i], 1});
  }
  ParallelFor(CeilDiv(count_, kBlock), kBlock * std::ssize(runs), [&](int64_t first, int64_t end) {
    for (int64_t block = first; block < end; ++block) AddBlock(runs, block * kBlock);
  });
  double all_values = 0, all_errors = 0;
  for (size_t i = 0; i < count_; ++i) {
    all_values += std::isnan(means_[i]) ? 0 : means_[i] * means_[i];
    all_errors += deviations_[i] * deviations_[i] / 2;
  }
  is_all_noise_ = all_errors > all_values / 4;
}

// On as many parts as stay in the cache through all the runs, and with no branch in the loops over
// them. Values count by their place in their range, so that no square overflows or vanishes.
void ArrayNoise::AddBlock(const std::vector<Literal>& runs, int64_t first) {
  using Block = std::array<double, kBlock>;
  const size_t count = std::min<size_t>(kBlock, count_ - first);
  Block values{}, lows, highs, finite_runs{}, scales, sums{}, squares{};
  lows.fill(INFINITY);
  highs.fill(-INFINITY);
  for (const Literal& run : runs) {
    ReadParts(run, first, {values.data(), count});
    for (size_t i = 0; i < kBlock; ++i) {
      const double zero = 0 * values[i], value = values[i] + zero;  // NaN unless it is finite
      const double low = lows[i], high = highs[i];
      lows[i] = value < low ? value : low;
      highs[i] = value > high ? value : high;
      finite_runs[i] += zero == 0 ? 1.0 : 0.0;
    }
  }
  for (size_t i = 0; i < kBlock; ++i) scales[i] = 1 / std::max(highs[i] - lows[i], DBL_MIN);
  for (const Literal& run : runs) {
    ReadParts(run, first, {values.data(), count});
    for (size_t i = 0; i < kBlock; ++i) {
      const double any = (values[i] - lows[i]) * scales[i], place = std::abs(any) <= 2 ? any : 0;
      sums[i] += place;
      squares[i] += place * place;
    }
  }
  for (size_t i = 0; i < count; ++i) {
    Range& range = ranges_[first + i] = {lows[i], highs[i]};
    const double width = std::clamp(highs[i] - lows[i], DBL_MIN, DBL_MAX);
    const double mean = sums[i] / std::max(finite_runs[i], 1.0);
    const double variance = (squares[i] - sums[i] * mean) / std::max(finite_runs[i] - 1, 1.0);
    means_[first + i] = finite_runs[i] > 0 ? lows[i] + width * mean : NAN;
    deviations_[first + i] = width * std::sqrt(2 * variance);
    if (finite_runs[i] == static_cast<double>(runs.size())) continue;
    for (const Literal& run : runs) {
      ReadParts(run, first + static_cast<int64_t>(i), {values.data(), 1});
      range.Add(values[0]);
    }
  }
}

// Some backends flush denormals. A complex function is good to the steps of its magnitude, not of
// each part.
void ArrayNoise::ApplyFloors(std::span<const double> floors) {
  for (size_t i = 0; i < floors.size(); ++i) deviations_[i] = std::max(deviations_[i], floors[i]);
  const Type part = PartType(type_);
  if (!IsFloat(part)) return;
  const FloatFormat& format = FormatOf(part);
  const double step = std::ldexp(1, -format.mantissa_bits);
  const double least = BitWidth(part) <= 8 || part == Type::kF16 ? DecodeFloat(part, 1)
                                                                 : std::ldexp(1, 1 - format.bias);
  const double largest = LargestOf(type_);
  for (size_t i = 0; i < count_; ++i) {
    const bool only_overflows = std::isnan(means_[i]) && !ranges_[i].has_nan;
    const double size = only_overflows ? largest : std::isnan(means_[i]) ? 0 : std::abs(means_[i]);
    deviations_[i] = std::max(deviations_[i], (least + size * step) / 4);
  }
  for (size_t i = 0; IsComplex(type_) && i < count_; i += 2) {
    if (!std::isnan(means_[i] + means_[i + 1]))
      deviations_[i] = deviations_[i + 1] = std::max(deviations_[i], deviations_[i + 1]);
  }
}

void ArrayNoise::AddLoudRun(const Literal& run) {
  const std::vector<double> values = PartsOf(run);
  double squares = 0;
  for (size_t i = 0; i < count_; ++i) {
    ranges_[i].Add(values[i]);
    if (std::isnan(means_[i]) && std::isfinite(values[i])) means_[i] = values[i];
    const double deviations = std::abs(values[i] - means_[i]) / deviations_[i];
    if (deviations <= most_deviations_) squares += deviations * deviations;
  }
  loudest_ = std::max(loudest_, std::sqrt(squares / static_cast<double>(count_)));
}

double ArrayNoise::ReachAt(int64_t part) const {
  const Range& range = ranges_[part];
  return range.low < range.high ? std::max(range.high - means_[part], means_[part] - range.low) : 0;
}

double ArrayNoise::BoundAt(int64_t part) const {
  const Range& range = ranges_[part];
  // Whole numbers have no tails: what lies between 6 and 7 in every run is never 9.
  constexpr double kLargestTellingWhole = 1 << 16;
  const auto is_whole = [&](double value) {
    return !IsInexact(type_) ||
           (std::abs(value) < kLargestTellingWhole && value == std::floor(value));
  };
  if (range.high - range.low == 1 && is_whole(range.low)) return 1;
  return std::max(UsualBoundAt(part), 2 * ReachAt(part));
}

// The samples of f16 and bf16 are held in f32, where they do not overflow.
bool ArrayNoise::MayBe(int64_t part, double value) const {
  const Range& range = ranges_[part];
  if (std::isnan(value)) return range.has_nan;
  if (std::isfinite(value)) return std::abs(value - means_[part]) <= BoundAt(part);
  if (value > 0 ? range.has_infinity : range.has_negative_infinity) return true;
  return (value > 0 ? means_[part] : -means_[part]) + BoundAt(part) > LargestOf(type_);
}

double ArrayNoise::DistanceAt(int64_t part, double actual, double expected) const {
  if (std::isfinite(actual) && std::isfinite(expected)) return std::abs(actual - expected);
  if (actual == expected || (std::isnan(actual) && std::isnan(expected))) return 0;
  return MayBe(part, actual) && MayBe(part, expected) ? 0 : INFINITY;
}

// The errors of a whole row may stem from one rounding. Two runs' errors are then more alike than
// their number of elements explains: the mean square of their correlation is 1 over this count.
double ArrayNoise::IndependentErrors() const {
  // Differences of disjoint pairs of runs are independent, as distances from the mean are not.
  const auto correlation = [&](size_t a, size_t b, size_t c, size_t d) {
    double product = 0, first = 0, second = 0;
    for (size_t i = 0; i < watched_.size(); ++i) {
      const double deviation = deviations_[watched_[i]],
                   x = (watched_runs_[a][i] - watched_runs_[b][i]) / deviation,
                   y = (watched_runs_[c][i] - watched_runs_[d][i]) / deviation;
      if (!std::isfinite(x * y)) continue;
      std::tie(product, first, second) = std::tuple(product + x * y, first + x * x, second + y * y);
    }
    return std::pair(product * product, first * second);
  };
  double alike = 0, whole = 0;
  const size_t runs = watched_runs_.size();
  for (size_t a = 0; a < runs; ++a) {
    for (size_t gap = 2; gap + 1 < runs; ++gap) {
      const auto [product, norms] =
          correlation(a, (a + 1) % runs, (a + gap) % runs, (a + gap + 1) % runs);
      alike += product;
      whole += norms;
    }
  }
  return alike > 0 ? std::max(1.0, whole / alike) : 1;
}

double ArrayNoise::RootMeanSquareAllowed() const {
  // The first allows for a model of rounding that is not exact. The
  // second is a chance of 1 in 10,000 where the errors are many, and Student's where there is one.
  constexpr double kMargin = 1.15, kSpreads = 2.3, kSpreadsOfOne = 0.6;
  const double count = IndependentErrors();
  const double by_chance = kMargin * (1 + kSpreads / std::sqrt(count) + kSpreadsOfOne / count);
  // What a loud run did beyond its scale was a jump, which a backend may make too.
  const bool has_jumped = loudest_ > by_chance * kLoudScale / std::numbers::sqrt2;
  return std::max({by_chance, has_jumped ? loudest_ : 0,
                   most_deviations_ / std::sqrt(static_cast<double>(count_))});
}

ArrayNoise::Finding ArrayNoise::Examine(std::span<const double> actual,
                                        std::span<const double> expected) const {
  Finding finding{.root_mean_square_allowed = RootMeanSquareAllowed()};
  double errors = 0, signals = 0, largest_jump = 0, largest_outlier = 0;
  int64_t jumps = 0;
  for (int64_t i = 0; i < std::ssize(means_); ++i) {
    const double usual = UsualBoundAt(i), reach = ReachAt(i);
    if (reach > usual) {
      ++jumps;
      largest_jump = std::max(largest_jump, reach);
    }
    if (const double signal = expected[i] / deviations_[i]; std::isfinite(signal))
      signals += signal * signal;
    const double distance = DistanceAt(i, actual[i], expected[i]);
    if (distance == 0) continue;
    if (distance <= usual) errors += distance / deviations_[i] * (distance / deviations_[i]);
    const double bound = BoundAt(i);
    finding.worst = std::max(finding.worst, distance / bound);
    if (distance <= bound) continue;
    ++finding.outliers;
    largest_outlier = std::max(largest_outlier, distance);
  }
  // Where many elements were seen to jump, a few more can that were not.
  constexpr int64_t kJumpsForEachUnseen = 8;
  if (largest_outlier <= 2 * largest_jump) finding.outliers_allowed = jumps / kJumpsForEachUnseen;
  // Dividing by estimated deviations gives Student's variance, which this undoes.
  const auto runs = static_cast<double>(ordinary_runs_);
  const double weight = (runs > 3 ? (runs - 3) / (runs - 1) : 1) / static_cast<double>(count_);
  finding.root_mean_square = std::sqrt(errors * weight);
  if (signals > 0 && IsInexact(type_)) {
    finding.sensitivity =
        (finding.root_mean_square_allowed + finding.root_mean_square) / std::sqrt(signals * weight);
  }
  return finding;
}

}  // namespace hlorun
