#include "harness/job.h"

#include <fmt/format.h>

#include "formats/module_file.h"
#include "formats/proto/files.h"
#include "harness/metadata.h"
#include "harness/twins.h"
#include "ir/verifier.h"
#include "sharding/spread.h"
#include "support/progress.h"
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
  experiment_.options.code.warnings = &result.warnings;
  LoadedModule loaded = ReadModule(std::move(file), watch_);
  module_ = std::move(loaded.module);
  experiment_.options.calls->Define(*module_);
  recording_ = std::move(loaded.recording);
  if (!options_.calls.empty()) ReadCall(0);
  if (!replays()) recording_.arguments.reset();
  if (options_.mode && std::ranges::count(options_.given.expected, kRecorded) > 0)
    BadInput({}, "--expected=recorded is for the recorded inputs, which --input-mode replaces");
  result_.parse_ms = stopwatch.Lap("parsing and verifying");
}

void Job::ReadCall(size_t number) {
  given_.reset();
  const InputFile file(options_.calls[call_ = number]);
  if (!HoldsModuleProto(file)) BadInput({}, "{} is cut short, damaged or no snapshot", file.name());
  watch_.Add(file);
  recording_ = proto::ReadRecordings(file).at(0);
}

void Job::SayWhichIterationFailed(int64_t iteration) const {
  if (!options_.calls.empty()) {
    return Say(fmt::format("that is in call {} of {}, {}", call_ + 1, options_.calls.size(),
                           options_.calls[call_]));
  }
  const std::string how =
      generates_inputs() ? fmt::format("; --seed={} repeats it", options_.seed + iteration) : "";
  Say(fmt::format("iteration {} failed{}", iteration + 1, how));
}

void Job::SayRemarksOnInputs() const {
  for (const std::string& note : given_.value().notes()) Say("note: " + note);
  for (const std::string& warning : given_.value().warnings()) Warn(warning);
}

std::string Job::GeneratedInputs() const {
  constexpr size_t kMostNamed = 4;
  std::vector<std::string> names;
  for (const Instruction* x : module_->entry->parameters()) {
    if (generates_inputs() && !given_.value().IsSet(x->parameter_number()))
      names.push_back(ScopeOf(*x).empty() ? x->name : ScopeOf(*x));
  }
  if (names.empty()) return "";
  const std::string how =
      fmt::format("generated, with --seed={} --input-mode={}", options_.seed + result_.iteration,
                  SpellingOf(options_.mode.value_or(InputMode::kNormal)));
  if (names.size() == arguments_.size()) return "all inputs were " + how;
  return fmt::format("{} of {} inputs were {}: {}{}", names.size(), arguments_.size(), how,
                     fmt::join(names | std::views::take(kMostNamed), ", "),
                     names.size() > kMostNamed ? ", ..." : "");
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
  result_.iteration = iteration;
  if (const size_t count = options_.calls.size(); count > 0) {
    Progress::ShowDetail(fmt::format("{}: call {} of {}", module_->name, iteration + 1, count));
    if (iteration % count != call_) ReadCall(iteration % count);
  }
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
  const int64_t held =
      compares ? std::max(given_.value().RunCount(), std::ssize(options_.calls)) : 1;
  if (options_.iterations && *options_.iterations < held) {
    Warn(fmt::format("the files hold {} runs, and --iterations leaves {} of them out", held,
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
