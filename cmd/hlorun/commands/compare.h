// --expected and --reference: judge what a run gave.
#pragma once

#include "harness/compare/judge.h"
#include "harness/job.h"
#include "harness/partitioning.h"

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

// Adds a comparison to the result's verdict, margin and sensitivity.
void NoteVerdict(const Comparison& comparison, const Tolerance::Request& tolerance,
                 JobResult& result);

// A mismatch sets the job's status to 1, and adds its report to the messages.
class Comparer {
 public:
  // The job's module must be prepared.
  Comparer(Job& job, const CompareOptions& options);

  // Set if one of the job's module and the reference module is the other's partitioned form. The
  // job then has the whole one, whose inputs and results are the command's.
  const std::optional<Partitioning>& partitioning() const { return partitioning_; }

  bool has_anything_to_compare() const {
    return !job_.options().given.expected.empty() || options_.has_reference();
  }

  // Once the job has its next arguments.
  void StartIteration();
  // Each does nothing unless it was asked for. Only the last iteration tells of its success.
  void WithGolden(const Literal& value, bool is_last);
  // Returns the reference's result.
  std::optional<Literal> WithReference(const Literal& value, const std::vector<Literal>& outfeed,
                                       bool is_last);

  // `stacked` is the partitioned program's result. Returns that joined, and the whole program's.
  std::pair<Literal, Literal> WithPartitioned(const Literal& stacked, bool is_last);

  // The first one: what was computed, and what was expected.
  const std::optional<std::pair<Literal, Literal>>& mismatch() const { return mismatch_; }

 private:
  void TakeOther(std::unique_ptr<Module> other);
  Experiment ReferenceExperiment() const;
  void AllowForOthersNoise(const Literal& value, const Literal& expected, Comparison& comparison);
  void Report(const Comparison& comparison, std::string_view other, bool is_last);
  void LookInto(const Comparison& comparison, const Literal& actual, const Literal& expected,
                bool is_of_other_module);
  void WarnIfSidesAreAlike() const;

  Job& job_;
  CompareOptions options_;
  std::optional<Partitioning> partitioning_;
  std::optional<Judge> judge_;
  std::map<std::string, Comparison, std::less<>> loosest_;  // of the iterations, by the other side
  std::unique_ptr<Module> other_;
  std::unique_ptr<const Program> reference_;
  std::unique_ptr<Run> reference_run_;
  std::optional<std::pair<Literal, Literal>> mismatch_;
};

}  // namespace hlorun
