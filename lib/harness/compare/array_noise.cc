#include "harness/compare/array_noise.h"

#include <cmath>
#include <cstring>
#include <numbers>
#include <random>

namespace hlorun {
namespace {

std::vector<double> ValuesOf(const Literal& array) {
  const Type part = PartType(array.type());
  const Literal parts =
      array.ViewAs(Shape(part, {array.size() * (IsComplex(array.type()) ? 2 : 1)}));
  std::vector<double> values(parts.size());
  for (int64_t i = 0; double& value : values) {
    float single = 0;
    if (part == Type::kF32) std::memcpy(&single, parts.data() + i * sizeof(float), sizeof(float));
    value = part == Type::kF32 ? single : ToDouble(part, parts.Get(i));
    ++i;
  }
  return values;
}

double LargestOf(Type type) {
  const Type part = PartType(type);
  return IsFloat(part) ? DecodeFloat(part, FormatOf(part).max_finite_bits()) : INFINITY;
}

// NaNs match each other. An infinity is where the finite numbers end.
double Distance(double a, double b, double largest) {
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) && std::isnan(b) ? 0 : INFINITY;
  return std::abs(std::clamp(a, -largest, largest) - std::clamp(b, -largest, largest));
}

// What Student's t exceeds once in `odds` times, roughly.
double StudentQuantile(double degrees_of_freedom, double odds) {
  return std::sqrt(degrees_of_freedom * (std::pow(odds, 2 / degrees_of_freedom) - 1));
}

}  // namespace

// A deviation that is estimated from a few runs has Student's tails, and the more elements there
// are, the farther out the worst of them lies. Some backends flush the denormals of f32.
ArrayNoise::ArrayNoise(const Shape& shape)
    : shape_(shape.type, shape.dims), elements_(shape.size() * (IsComplex(shape.type) ? 2 : 1)) {
  constexpr double kOddsOfFalseAlarm = 1e4;
  constexpr size_t kMostWatched = 4096;
  most_deviations_ = StudentQuantile(
      kOrdinaryRuns + kLoudRuns - 1,
      kOddsOfFalseAlarm * static_cast<double>(std::max<size_t>(elements_.size(), 1)));
  if (const Type part = PartType(shape.type); IsFloat(part)) {
    step_ = std::ldexp(1, -FormatOf(part).mantissa_bits);
    least_ = BitWidth(part) <= 8 || part == Type::kF16 ? DecodeFloat(part, 1)
                                                       : std::ldexp(1, 1 - FormatOf(part).bias);
  }
  std::mt19937_64 random(elements_.size());
  for (size_t i = 0; i < std::min(elements_.size(), kMostWatched); ++i)
    watched_.push_back(elements_.size() <= kMostWatched ? i : random() % elements_.size());
}

// That of the difference between two backends, each with errors of its own.
double ArrayNoise::DeviationOf(const Element& element) const {
  const double step = least_ + (std::isfinite(element.mean) ? std::abs(element.mean) * step_ : 0);
  return std::max(step / 4, std::sqrt(element.squares * (2.0 / (kOrdinaryRuns - 1))));
}

void ArrayNoise::Add(const Literal& sample, bool is_loud) {
  if (sample.dims() != shape_.dims) return;
  const std::vector<double> values = ValuesOf(sample);
  if (!is_loud) {
    std::vector<double>& watched = watched_runs_.emplace_back();
    for (const size_t i : watched_) watched.push_back(values[i]);
  }
  const double largest = LargestOf(sample.type()),
               weight = 1 / static_cast<double>(watched_runs_.size());
  double squares = 0;
  for (size_t i = 0; Element& element : elements_) {
    const double value = values[i++];
    if (weight == 1) element.mean = value;
    const double distance = Distance(value, element.mean, largest);
    if (distance == 0) continue;
    if (!is_loud && std::isfinite(value - element.mean)) {
      element.squares += distance * distance * (1 - weight);
      element.mean += (value - element.mean) * weight;
      continue;
    }
    element.reach = std::max(element.reach, distance);
    const double deviations = distance / DeviationOf(element);
    if (deviations <= most_deviations_) squares += deviations * deviations;
  }
  if (is_loud && squares > 0)
    loudest_ = std::max(loudest_, std::sqrt(squares / static_cast<double>(elements_.size())));
}

double ArrayNoise::BoundOf(const Element& element) const {
  return std::max(most_deviations_ * DeviationOf(element), 2 * element.reach);
}

double ArrayNoise::BoundAt(int64_t position) const {
  return IsComplex(shape_.type)
             ? std::hypot(BoundOf(elements_[2 * position]), BoundOf(elements_[2 * position + 1]))
             : BoundOf(elements_[position]);
}

// The errors of a whole row may stem from one rounding. Two runs' errors are then more alike than
// their number of elements explains: the mean square of their correlation is 1 over this count.
double ArrayNoise::IndependentErrors() const {
  // Differences of disjoint pairs of runs are independent, as distances from the mean are not.
  const auto correlation = [&](size_t a, size_t b, size_t c, size_t d) {
    double product = 0, first = 0, second = 0;
    for (size_t i = 0; i < watched_.size(); ++i) {
      const double deviation = DeviationOf(elements_[watched_[i]]),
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
  // The first allows for estimated deviations and for a model of rounding that is not exact. The
  // second is a chance of 1 in 10,000 where the errors are many, and Student's where there is one.
  constexpr double kMargin = 1.35, kSpreads = 2.3, kSpreadsOfOne = 0.6;
  const double count = IndependentErrors();
  const double by_chance = kMargin * (1 + kSpreads / std::sqrt(count) + kSpreadsOfOne / count);
  // What a loud run did beyond its loudness was a jump, which a backend may make too.
  const bool has_jumped = loudest_ > by_chance * kLoudness / std::numbers::sqrt2;
  return std::max(
      {by_chance, has_jumped ? loudest_ : 0,
       most_deviations_ / std::sqrt(static_cast<double>(std::max<size_t>(elements_.size(), 1)))});
}

ArrayNoise::Finding ArrayNoise::Examine(const Literal& actual, const Literal& expected) const {
  Finding finding{.root_mean_square_allowed = RootMeanSquareAllowed()};
  double squares = 0, largest_jump = 0, largest_outlier = 0;
  int64_t jumps = 0;
  const double largest = LargestOf(shape_.type);
  const std::vector<double> actuals = ValuesOf(actual), expecteds = ValuesOf(expected);
  for (int64_t i = 0; i < std::ssize(elements_); ++i) {
    const double deviation = DeviationOf(elements_[i]), usual = most_deviations_ * deviation;
    if (elements_[i].reach > usual) {
      ++jumps;
      largest_jump = std::max(largest_jump, elements_[i].reach);
    }
    double distance = Distance(actuals[i], expecteds[i], largest);
    // A double may not tell two long integers apart.
    if (IsInteger(shape_.type) && actual.Get(i) != expected.Get(i))
      distance = std::max(distance, 1.0);
    if (distance > 0 && distance <= usual) squares += distance / deviation * (distance / deviation);
    if (distance <= BoundOf(elements_[i])) continue;
    ++finding.outliers;
    largest_outlier = std::max(largest_outlier, distance);
  }
  // Where many elements were seen to jump, a few more can that were not.
  constexpr int64_t kJumpsForEachUnseen = 8;
  if (largest_outlier <= 2 * largest_jump) finding.outliers_allowed = jumps / kJumpsForEachUnseen;
  if (squares > 0)
    finding.root_mean_square = std::sqrt(squares / static_cast<double>(elements_.size()));
  return finding;
}

bool ArrayNoise::is_all_noise() const {
  double values = 0, errors = 0;
  for (const Element& element : elements_) {
    if (!std::isfinite(element.mean)) continue;
    values += element.mean * element.mean;
    errors += element.squares / (kOrdinaryRuns - 1);
  }
  return errors > values / 4;
}

}  // namespace hlorun
