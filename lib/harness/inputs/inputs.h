#pragma once

#include "harness/subject.h"

namespace hlorun {

// All that one run of each side starts from, and is compared with.
struct Iteration {
  int64_t number = -1;
  bool is_last = false;
  Arguments arguments;
  std::vector<Literal> infeed;
  Experiment experiment;  // the job's, with this iteration's infeed and random state
  Literal golden;
  LiteralDetails golden_details;
};

Recording ReadCall(Job& job, const std::string& snapshot);
// Whether the inputs will be those of a snapshot that also has their result.
bool HasRecordedResult(const Recording& recording, const InputOptions& options);

// Reads or makes up the inputs of a subject, an iteration at a time.
class Inputs {
 public:
  // The job and the subject must outlive it.
  Inputs(Job& job, const Subject& subject, InputOptions options);

  // It says nothing, so it may be called on a helper thread. Each call overwrites the same object.
  const Iteration& Load(int64_t number);
  // The one loop of every command. It ends early once the job has failed. There are as many
  // iterations as were asked for, or else, if it `compares`, as the files hold runs.
  void ForEachIteration(bool compares, absl::FunctionRef<void(const Iteration&)> body);

  const Module& module() const { return module_; }
  const InputOptions& options() const { return options_; }
  const Iteration& current() const { return current_; }
  bool are_generated() const { return !options_.given.has_inputs() && !recording_.arguments; }
  // A line that says which of the current inputs were generated, or nothing.
  std::string GeneratedOnes() const;

 private:
  int64_t IterationCount(bool compares) const;
  std::string WhichIterationFailed() const;

  Job& job_;
  const Module& module_;
  const InputOptions options_;
  Recording recording_;
  size_t call_ = 0;  // that is in the recording
  std::optional<GivenValues> given_;
  Iteration current_;
};

}  // namespace hlorun
