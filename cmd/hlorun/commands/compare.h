// --expected and --reference: judge what a run gave.
#pragma once

#include "harness/sides.h"

namespace hlorun {

struct CompareOptions {
  std::optional<Backend> reference;
  std::string reference_module;  // that the reference runs in place of the job's
  bool optimizes_reference = false;
  Tolerance::Request tolerance;
  bool explains = false;

  bool has_reference() const { return reference || !reference_module.empty(); }
};

// Fails with status 2 unless the module has all the outputs that are to be ignored.
void RequireOutputsExist(const CompareOptions& options, const Module& module);

// A mismatch sets the job's status to 1, and adds its report to the messages. Only the last
// iteration tells of a success.
class Comparer {
 public:
  // The first iteration must be loaded. The job and the inputs must outlive it.
  Comparer(Job& job, const Inputs& inputs, CompareOptions options);

  // For the current iteration. `expected` is what `other` gave.
  void Compare(Outcome& actual, const Side& other, const Outcome& expected);
  // Once the inputs have changed.
  void Restart() { judge_.Restart(); }

  // The first one: what was computed, and what was expected.
  const std::optional<std::pair<Literal, Literal>>& mismatch() const { return mismatch_; }

 private:
  void AllowForOthersNoise(const Literal& actual, const Side& other, const Literal& expected,
                           Comparison& comparison) const;
  void Report(const Comparison& comparison, const std::string& other);
  std::string Cause(const Comparison& comparison, const Literal& actual, const Literal& expected,
                    const Side& other) const;

  Job& job_;
  const Inputs& inputs_;
  const Module& module_;
  const Iteration& iteration_;
  CompareOptions options_;
  Judge judge_;
  std::map<std::string, Comparison> loosest_;  // of the iterations, by the other side
  std::optional<std::pair<Literal, Literal>> mismatch_;
};

}  // namespace hlorun
