// --expected and --reference: judge what a run gave.
#pragma once

#include "harness/compare/tolerance.h"
#include "harness/job.h"

namespace hlorun {

struct CompareOptions {
  std::optional<Backend> reference;
  bool optimizes_reference = false;
  Tolerance::Request tolerance;
  bool explains = false;
};

// A mismatch sets the job's status to 1, and adds its report to the messages.
class Comparer {
 public:
  Comparer(Job& job, const CompareOptions& options) : job_(job), options_(options) {}

  bool has_anything_to_compare() const {
    return !job_.options().given.expected.empty() || options_.reference;
  }

  // Each does nothing unless it was asked for. Only the last iteration tells of its success.
  void WithGolden(const Literal& value, bool is_last);
  // Returns the reference's result.
  std::optional<Literal> WithReference(const Literal& value, const std::vector<Literal>& outfeed,
                                       bool is_last);

  // The first one: what was computed, and what was expected.
  const std::optional<std::pair<Literal, Literal>>& mismatch() const { return mismatch_; }

 private:
  void Judge(const Literal& actual, const Literal& expected, std::string_view other, bool is_last);
  void WarnIfSidesAreAlike() const;

  Job& job_;
  const CompareOptions& options_;
  std::unique_ptr<const Program> reference_;
  std::unique_ptr<Run> reference_run_;
  std::optional<std::pair<Literal, Literal>> mismatch_;
};

}  // namespace hlorun
