// Says whether two results of one module on one set of arguments agree.
#pragma once

#include "formats/arrays/written_digits.h"
#include "harness/compare/comparison.h"
#include "harness/compare/noise.h"

namespace hlorun {

// Given or fixed bounds are all that counts. Otherwise equal arrays pass at once, and the others
// are held to the module's noise, which is measured until each verdict is clear.
class Judge {
 public:
  // All must outlive it.
  Judge(const Tolerance::Request& request, const Experiment& experiment, const Module& module,
        const Arguments& arguments)
      : tolerance_(request, module),
        experiment_(experiment),
        module_(module),
        arguments_(arguments) {}

  // `digits` are those of each array of a golden that was given as text.
  Comparison Compare(const Literal& actual, const Literal& expected,
                     std::span<const WrittenDigits> digits = {});
  Comparison CompareOutfeeds(const Literal& actual, const Literal& expected);
  bool Agree(const Literal& actual, const Literal& expected) {
    return Compare(actual, expected).mismatch.empty();
  }

  const Tolerance::Request& request() const { return tolerance_.request(); }

  // Once the arguments have changed. What has been compiled is kept.
  void Restart() {
    if (noise_) noise_->Forget();
  }

 private:
  struct Pair {
    int64_t output;
    int64_t array;  // as Noise numbers them
    Literal actual, expected;
  };
  using Verdicts = std::map<int64_t, OutputVerdict>;

  Comparison Compare(const Literal& actual, const Literal& expected, const Tolerance& tolerance,
                     std::span<const WrittenDigits> digits, int64_t first_array);
  void JudgeByNoise(std::vector<Pair> pairs, Verdicts& verdicts);
  OutputVerdict VerdictOn(const Pair& pair, Effort effort);

  Tolerance tolerance_;
  const Experiment& experiment_;
  const Module& module_;
  const Arguments& arguments_;
  std::optional<Noise> noise_;
};

}  // namespace hlorun
