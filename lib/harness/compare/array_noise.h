// How far rounding alone can move each element of one array, from runs of the perturbed module.
#pragma once

#include "ir/values/parts.h"

namespace hlorun {

// Ordinary runs give each element's deviation. Loud ones, whose errors are this many times as
// large, show what is about to jump, as after a `round` or an argmax.
inline constexpr int kLoudScale = 4;

struct Effort {
  int64_t ordinary, loud;
};

// An array's values in those runs. They may be of a wider type than it is.
struct Samples {
  std::vector<Literal> ordinary, loud;
};

// It takes arrays as their parts.
class ArrayNoise {
 public:
  struct Finding {
    int64_t outliers = 0, outliers_allowed = 0;
    double worst = 0;  // as a share of that element's bound
    // In units of what two correct backends typically differ by.
    double root_mean_square = 0, root_mean_square_allowed = 1;
    // The least relative change of all elements that would fail.
    double sensitivity = INFINITY;

    bool has_outliers() const { return outliers > outliers_allowed; }
    // The larger test's, so that more than 1 fails.
    double share() const;
    // Whether more runs could hardly make it fail.
    bool is_clearly_within() const;
  };

  // No deviation is taken to be less than its floor, if there are floors.
  ArrayNoise(Type type, const Samples& samples, std::span<const double> floors = {});

  Finding Examine(std::span<const double> actual, std::span<const double> expected) const;
  // Infinite where no distance would do, as for a NaN that no run gave.
  double DistanceAt(int64_t part, double actual, double expected) const;
  double BoundAt(int64_t part) const;
  // What one that does not jump stays within.
  double UsualBoundAt(int64_t part) const { return most_deviations_ * deviations_[part]; }

  // A mean is NaN where no run was finite. A deviation is that of the difference of two backends.
  const std::vector<double>& means() const { return means_; }
  const std::vector<double>& deviations() const { return deviations_; }
  // Whether the values are no larger than their errors.
  bool is_all_noise() const { return is_all_noise_; }

 private:
  // What the runs gave, besides their mean and deviation.
  struct Range {
    double low = INFINITY, high = -INFINITY;  // of the finite ones
    bool has_nan = false, has_infinity = false, has_negative_infinity = false;

    void Add(double value);
  };

  void AddOrdinaryRuns(const std::vector<Literal>& runs);
  void AddBlock(const std::vector<Literal>& runs, int64_t first);
  void ApplyFloors(std::span<const double> floors);
  void AddLoudRun(const Literal& run);
  bool MayBe(int64_t part, double value) const;
  double ReachAt(int64_t part) const;
  double IndependentErrors() const;
  double RootMeanSquareAllowed() const;

  Type type_;
  size_t count_, ordinary_runs_;
  double most_deviations_;
  std::vector<double> means_, deviations_;
  std::vector<Range> ranges_;
  std::vector<size_t> watched_;                    // some of the parts,
  std::vector<std::vector<double>> watched_runs_;  // and their values in each ordinary run
  double loudest_ = 0;                             // root mean square of a loud run
  bool is_all_noise_ = false;
};

}  // namespace hlorun
