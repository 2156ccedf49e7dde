// How far rounding alone can move each element of one array, from runs of the perturbed module.
#pragma once

#include "ir/values/literal.h"

namespace hlorun {

// Ordinary runs give each element's deviation. A few louder ones show what is about to jump, as
// after a `round` or an argmax. A complex element counts as two.
class ArrayNoise {
 public:
  static constexpr int kOrdinaryRuns = 9, kLoudRuns = 3, kLoudness = 4;

  struct Finding {
    int64_t outliers = 0, outliers_allowed = 0;
    // In units of what two correct backends typically differ by.
    double root_mean_square = 0, root_mean_square_allowed = 0;

    bool is_within() const {
      return outliers <= outliers_allowed && root_mean_square <= root_mean_square_allowed;
    }
  };

  explicit ArrayNoise(const Shape& shape);

  // All ordinary runs come first. A sample may be of a wider type than the array.
  void Add(const Literal& sample, bool is_loud);

  // The most that this element may differ by.
  double BoundAt(int64_t position) const;
  Finding Examine(const Literal& actual, const Literal& expected) const;
  // Whether the values are no larger than their errors.
  bool is_all_noise() const;

 private:
  struct Element {
    double mean = 0;
    double squares = 0;  // of the distances from that
    double reach = 0;    // the farthest of a loud run
  };

  double DeviationOf(const Element& element) const;
  double BoundOf(const Element& element) const;
  double IndependentErrors() const;
  double RootMeanSquareAllowed() const;

  Shape shape_;
  double step_ = 0, least_ = 0;  // of the type: relative, and absolute
  double most_deviations_;
  std::vector<Element> elements_;
  std::vector<size_t> watched_;                    // some of the elements,
  std::vector<std::vector<double>> watched_runs_;  // and their values in each ordinary run
  double loudest_ = 0;                             // root mean square of a loud run
};

}  // namespace hlorun
