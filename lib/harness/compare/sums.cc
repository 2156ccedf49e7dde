#include "harness/compare/sums.h"

#include <fmt/format.h>

#include <cmath>
#include <cstring>

namespace hlorun {
namespace {

// The array is taken as [outer, middle, inner], and summed over the middle or over the other two.
struct Projection {
  std::string name;
  int64_t outer, middle, inner;
  bool keeps_middle = false;
  std::span<const double> weights = {};

  std::vector<double> Of(std::span<const double> values, bool takes_sizes = false) const {
    std::vector<double> sums(keeps_middle ? middle : outer * inner);
    for (int64_t o = 0, at = 0; o < outer; ++o) {
      for (int64_t m = 0; m < middle; ++m) {
        for (int64_t i = 0; i < inner; ++i, ++at) {
          const double term = weights.empty() ? values[at] : values[at] * weights[at];
          sums[keeps_middle ? m : o * inner + i] += takes_sizes ? std::abs(term) : term;
        }
      }
    }
    return sums;
  }
};

std::vector<Projection> ProjectionsOf(const Dims& dims, std::span<const double> means) {
  constexpr int64_t kFewestTerms = 8;
  const int64_t size = Product(dims);
  if (size < kFewestTerms) return {};
  std::vector<Projection> projections = {{"the sum of all elements", 1, size, 1},
                                         {"the scale", 1, size, 1, false, means}};
  const int64_t long_dims = std::ranges::count_if(dims, [](int64_t length) { return length > 1; });
  for (int64_t d = 0, outer = 1; d < std::ssize(dims); outer *= dims[d++]) {
    const int64_t inner = size / outer / dims[d];
    if (long_dims > 1 && dims[d] >= kFewestTerms)
      projections.push_back({fmt::format("the sums over dimension {}", d), outer, dims[d], inner});
    if (long_dims > 2 && dims[d] > 1 && outer * inner >= kFewestTerms) {
      projections.push_back(
          {fmt::format("the sums over all dimensions but {}", d), outer, dims[d], inner, true});
    }
  }
  return projections;
}

Literal ArrayOf(const std::vector<double>& values) {
  Literal array(Shape(Type::kF64, {std::ssize(values)}));
  std::memcpy(array.data(), values.data(), values.size() * sizeof(double));
  return array;
}

}  // namespace

std::vector<SumsFinding> ExamineSums(const ArrayNoise& noise, const Samples& samples,
                                     std::span<const double> actual,
                                     std::span<const double> expected) {
  // Noise also has a bias, which does not cancel: a little at first order, and at second order as
  // much as the noise itself where that is as large as the value.
  constexpr double kLeastBias = 0.02;
  std::vector<double> means = noise.means(), moved(means.size()), biases(means.size());
  for (int64_t i = 0; i < std::ssize(means); ++i) {
    const double deviation = noise.deviations()[i], error = actual[i] - expected[i];
    if (!std::isfinite(means[i]) || !std::isfinite(expected[i])) {
      means[i] = 0;
      continue;
    }
    // A jump is judged by itself.
    moved[i] = means[i] + (std::abs(error) <= noise.UsualBoundAt(i) ? error : 0);
    if (deviation > 0)
      biases[i] = deviation * std::min(1.0, kLeastBias + deviation / std::abs(means[i]));
  }
  const std::vector<Projection> projections = ProjectionsOf(samples.ordinary.at(0).dims(), means);
  std::vector<Samples> sums(projections.size());
  for (const auto runs : {&Samples::ordinary, &Samples::loud}) {
    for (const Literal& run : samples.*runs) {
      std::vector<double> values = PartsOf(run);
      for (size_t i = 0; i < values.size(); ++i) {
        if (!std::isfinite(values[i]) || !std::isfinite(expected[i])) values[i] = means[i];
      }
      for (size_t p = 0; p < projections.size(); ++p)
        (sums[p].*runs).push_back(ArrayOf(projections[p].Of(values)));
    }
  }
  std::vector<SumsFinding> findings;
  for (size_t p = 0; const Projection& projection : projections) {
    const ArrayNoise of_sums(Type::kF64, sums[p++], projection.Of(biases, /*takes_sizes=*/true));
    findings.push_back(
        {projection.name, of_sums.Examine(projection.Of(moved), projection.Of(means))});
  }
  return findings;
}

}  // namespace hlorun
