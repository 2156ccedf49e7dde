#include "harness/compare/judge.h"

namespace hlorun {

Comparison Judge::Compare(const Literal& actual, const Literal& expected, Subject subject) {
  bool is_missed = false;
  Tolerance tolerance = tolerance_;
  if (subject == Subject::kOutfeed) tolerance.IgnoreNothing();
  Comparison comparison =
      hlorun::Compare(actual, expected, tolerance, [&](size_t leaf) -> const ArrayNoise* {
        if (!noise_) noise_ = Noise::Measure(experiment_, module_, arguments_);
        const Noise::Leaves& leaves =
            subject == Subject::kResult ? noise_->result : noise_->outfeed;
        is_missed = !noise_->failure.empty();
        return leaf < leaves.size() && leaves[leaf] ? &*leaves[leaf] : nullptr;
      });
  if (is_missed) {
    comparison.remarks.push_back(fmt::format(
        "warning: the default bounds alone were used, since the noise cannot be measured: {}",
        noise_->failure));
  }
  return comparison;
}

}  // namespace hlorun
