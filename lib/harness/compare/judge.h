// Says whether two results of one module on one set of arguments agree.
#pragma once

#include "harness/compare/comparison.h"
#include "harness/compare/noise.h"

namespace hlorun {

// Bounds that the user gave are all that counts. The default ones are a quick first test, and what
// fails them is held to the module's noise, which is measured when first needed.
class Judge {
 public:
  enum class Subject : uint8_t { kResult, kOutfeed };

  // All must outlive it.
  Judge(const Tolerance::Request& request, const Experiment& experiment, const Module& module,
        const Arguments& arguments)
      : tolerance_(request, module),
        experiment_(experiment),
        module_(module),
        arguments_(arguments) {}

  Comparison Compare(const Literal& actual, const Literal& expected,
                     Subject subject = Subject::kResult);
  bool Agree(const Literal& actual, const Literal& expected) {
    return Compare(actual, expected).mismatch.empty();
  }

 private:
  Tolerance tolerance_;
  const Experiment& experiment_;
  const Module& module_;
  const Arguments& arguments_;
  std::optional<Noise> noise_;
};

}  // namespace hlorun
