// One module as the commands get it: read, with its inputs at hand, and a result to report into.
#pragma once

#include "harness/experiment.h"
#include "harness/inputs/given_values.h"
#include "harness/inputs/inputs.h"
#include "harness/job_result.h"
#include "runtime/footprint.h"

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
};

class Job {
 public:
  // Reads the module.
  Job(InputFile file, InputOptions options, Experiment experiment, FileWatch& watch,
      JobResult& result);

  JobResult& result() const { return result_; }
  void Say(std::string_view message) const { result_.Say(message); }
  void Warn(const std::string& warning) const { result_.Warn(warning); }
  // Fails if a file that has been read has changed since, so that nothing false is reported.
  void RequireFilesUnchanged() const { watch_.RequireUnchanged(); }
  void RequireRoom(const Footprint& footprint) const;

  // As it was read, which is enough to print it, until one of these two.
  Module& module() { return *module_; }
  // Refuses what no pass could look at, if `needs_meaning`, and fills in any elided constants.
  void PrepareForPasses(bool needs_meaning) { Prepare(*module_, needs_meaning); }
  // That, and spreads it over its devices, so that it can run.
  void PrepareModule();
  // From just before that last step.
  const Module& unspread() const { return unspread_ ? *unspread_ : *module_; }

  // Another module, as `unspread` is.
  std::unique_ptr<Module> ReadOther(const std::string& path) const;
  // Spreads it. It must then take and give the same arrays as this job's.
  std::unique_ptr<Module> AsTwin(std::unique_ptr<Module> other) const;
  // Goes on with that module in place of its own. Inputs must then be loaded again.
  void TakeModule(std::unique_ptr<Module> other);

  const InputOptions& options() const { return options_; }
  // Whether the inputs will be those of a snapshot that also has their result.
  bool has_recorded_result() const {
    return recording_.result && replays() && options_.given.settings.empty();
  }
  bool generates_inputs() const { return !options_.given.has_inputs() && !recording_.arguments; }
  void ExpectRecordedResult() { options_.given.expected = {std::string(kRecorded)}; }

  // Reads or makes up what the three below give, and the experiment's infeed and random state.
  void LoadInputs(int64_t iteration);
  // Apart from that, which may be done on another thread.
  void SayRemarksOnInputs() const;
  void SayWhichIterationFailed(int64_t iteration) const;
  // Once inputs are loaded: as many as were asked for, or else as the files hold runs to compare.
  int64_t IterationCount(bool compares) const;
  const Experiment& experiment() const { return experiment_; }
  Arguments& arguments() { return arguments_; }
  const Literal& golden() const { return golden_; }
  const LiteralDetails& golden_details() const { return given_.value().golden_details(); }
  // A line that says which inputs were generated, or nothing.
  std::string GeneratedInputs() const;

 private:
  bool replays() const { return !options_.given.has_inputs() && !options_.mode; }
  void ReadCall(size_t number);
  void Prepare(Module& module, bool needs_meaning) const;

  InputOptions options_;
  Experiment experiment_;
  FileWatch& watch_;
  JobResult& result_;
  std::unique_ptr<Module> module_, unspread_;
  bool is_prepared_ = false;
  Recording recording_;
  size_t call_ = 0;  // that is in the recording
  std::optional<GivenValues> given_;
  Arguments arguments_;
  std::vector<Literal> infeed_;
  Literal golden_;
};

// Never throws: a failure is a status and a message.
JobResult RunJob(InputFile file, const InputOptions& options, const Experiment& experiment,
                 const std::function<void(Job&)>& command);

}  // namespace hlorun
