#pragma once

#include "harness/inputs/generated.h"
#include "harness/inputs/given_values.h"
#include "harness/job.h"

namespace hlorun {

struct InputOptions {
  GivenValues::Texts given;
  std::vector<std::string>
      calls;  // snapshots, one for each iteration, in place of the module's own
  uint64_t seed = 0;
  std::optional<int64_t> iterations;  // each with the next seed, or the next run of a file
  std::optional<InputMode> mode;      // if set, even a snapshot's inputs are generated
  bool keeps_rng_seed = false;        // from one iteration to the next
  bool fills_elided_constants = false;
  std::optional<int64_t> device_count;

  bool replays() const { return !given.has_inputs() && !mode; }
};

// If the options ask for that.
void FillElidedConstants(const Job& job, Module& module, const InputOptions& options);

// A module that can run: it is understood, has its constants, and knows its devices.
class Subject {
 public:
  Subject(Job& job, LoadedModule loaded, const InputOptions& options);
  Subject(Job& job, const std::string& path, const InputOptions& options)
      : Subject(job, {job.Read(InputFile(path)).module}, options) {}

  // With the arrays that a run takes and gives.
  const Module& module() const { return spread_ ? *spread_ : *as_written_; }
  // With its collectives and regions as they were read.
  const Module& as_written() const { return *as_written_; }
  // Of the snapshot that it came from.
  const Recording& recording() const { return recording_; }

 private:
  std::unique_ptr<Module> as_written_, spread_;
  Recording recording_;
};

}  // namespace hlorun
