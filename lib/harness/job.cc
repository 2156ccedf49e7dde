#include "harness/job.h"

#include <fmt/format.h>

#include "formats/module_file.h"
#include "harness/twins.h"
#include "ir/verifier.h"
#include "sharding/spread.h"
#include "support/stopwatch.h"

namespace hlorun {

Job::Job(InputFile file, InputOptions options, Experiment experiment, FileWatch& watch,
         JobResult& result)
    : options_(std::move(options)),
      experiment_(std::move(experiment)),
      watch_(watch),
      result_(result) {
  Stopwatch stopwatch;
  experiment_.options.code.notes = &result.messages;
  LoadedModule loaded = ReadModule(std::move(file), watch_);
  module_ = std::move(loaded.module);
  experiment_.options.calls->Define(*module_);
  recording_ = std::move(loaded.recording);
  if (!replays()) recording_.arguments.reset();
  if (options_.mode && std::ranges::count(options_.given.expected, kRecorded) > 0)
    BadInput({}, "--expected=recorded is for the recorded inputs, which --input-mode replaces");
  result_.parse_ms = stopwatch.Lap("parsing and verifying");
}

void Job::Say(std::string_view message) const {
  const std::string line = fmt::format("{}: {}\n", result_.file, message);
  if (result_.messages.find(line) == std::string::npos) result_.messages += line;
}

void Job::SayWhichIterationFailed(int64_t iteration) const {
  const std::string how =
      generates_inputs() ? fmt::format("; --seed={} repeats it", options_.seed + iteration) : "";
  Say(fmt::format("iteration {} failed{}", iteration + 1, how));
}

void Job::SayRemarksOnInputs() const {
  for (const std::string& remark : given_.value().remarks()) Say(remark);
}

void Job::RequireRoom(const Footprint& footprint) const {
  footprint.RequireWithin(experiment_.options.code.most_bytes);
}

void Job::Prepare(Module& module, bool needs_meaning) const {
  if (needs_meaning) RequireUnderstood(module);
  if (!options_.fills_elided_constants) return;
  RequireRoom(Footprint::OfElidedConstants(module));
  FillElidedConstants(module, options_.seed);
}

void Job::PrepareModule() {
  if (std::exchange(is_prepared_, true)) return;
  Prepare(*module_, true);
  SettleDeviceCount(*module_, options_.device_count);
  if (!UsesSeveralDevices(*module_)) return;
  unspread_ = module_->Clone();
  SpreadOverDevices(*module_, *experiment_.options.calls);
}

std::unique_ptr<Module> Job::ReadOther(const std::string& path) const {
  std::unique_ptr<Module> other = ReadModule(InputFile(path), watch_).module;
  experiment_.options.calls->Define(*other);
  Prepare(*other, true);
  SettleDeviceCount(*other, options_.device_count);
  return other;
}

std::unique_ptr<Module> Job::AsTwin(std::unique_ptr<Module> other) const {
  if (UsesSeveralDevices(*other)) SpreadOverDevices(*other, *experiment_.options.calls);
  RequireTwins(*module_, *other);
  return other;
}

void Job::TakeModule(std::unique_ptr<Module> other) {
  module_ = std::move(other);
  unspread_.reset();
  recording_ = {};
  given_.reset();
  is_prepared_ = false;
  PrepareModule();
}

void Job::LoadInputs(int64_t iteration) {
  const uint64_t seed = options_.seed + iteration;
  RequireRoom(Footprint::OfArguments(*module_));
  if (!given_) given_.emplace(*module_, options_.given, recording_, watch_);
  std::optional<Arguments> given = given_->Arguments(iteration);
  arguments_ = given
                   ? std::move(*given)
                   : GenerateArguments(*module_, seed, options_.mode.value_or(InputMode::kNormal));
  given_->ApplySettings(arguments_);
  infeed_ = given_->Infeed();
  golden_ = given_->Golden(iteration);
  experiment_.host = {.rng_seed = options_.keeps_rng_seed ? options_.seed : seed,
                      .infeed = infeed_};
}

int64_t Job::IterationCount(bool compares) const {
  const int64_t held = compares ? given_.value().RunCount() : 1;
  if (options_.iterations && *options_.iterations < held) {
    Say(fmt::format("warning: the files hold {} runs, and --iterations leaves {} of them out", held,
                    held - *options_.iterations));
  }
  return options_.iterations.value_or(held);
}

JobResult RunJob(InputFile file, const InputOptions& options, const Experiment& experiment,
                 const std::function<void(Job&)>& command) {
  JobResult result{.file = file.name()};
  CatchFailures(result, [&] {
    FileWatch watch;
    try {
      Job job(std::move(file), options, experiment, watch, result);
      command(job);
    } catch (const std::exception&) {
      // A file that changed under the run explains any failure better than the failure itself does.
      watch.RequireUnchanged();
      throw;
    }
  });
  return result;
}

}  // namespace hlorun
