#include "harness/inputs/inputs.h"

#include "formats/proto/files.h"
#include "harness/metadata.h"
#include "support/progress.h"

namespace hlorun {

Recording ReadCall(Job& job, const std::string& snapshot) {
  const InputFile file(snapshot);
  if (!HoldsModuleProto(file)) BadInput({}, "{} is cut short, damaged or no snapshot", file.name());
  job.watch().Add(file);
  return proto::ReadRecordings(file).at(0);
}

bool HasRecordedResult(const Recording& recording, const InputOptions& options) {
  return recording.result && options.replays() && options.given.settings.empty();
}

Inputs::Inputs(Job& job, const Subject& subject, InputOptions options)
    : job_(job),
      module_(subject.module()),
      options_(std::move(options)),
      recording_(subject.recording()),
      current_{.experiment = job.experiment()} {
  if (!options_.replays()) recording_.arguments.reset();
  if (options_.mode && std::ranges::count(options_.given.expected, kRecorded) > 0)
    BadInput({}, "--expected=recorded is for the recorded inputs, which --input-mode replaces");
}

const Iteration& Inputs::Load(int64_t number) {
  if (number == current_.number) return current_;
  const uint64_t seed = options_.seed + number;
  job_.RequireRoom(Footprint::OfArguments(module_));
  if (const size_t count = options_.calls.size(); count > 0) {
    Progress::ShowDetail(fmt::format("{}: call {} of {}", module_.name, number + 1, count));
    if (number % count != call_) {
      given_.reset();
      recording_ = ReadCall(job_, options_.calls[call_ = number % count]);
    }
  }
  if (!given_) given_.emplace(module_, options_.given, recording_, job_.watch());
  std::optional<Arguments> given = given_->Arguments(number);
  current_.arguments =
      given ? std::move(*given)
            : GenerateArguments(module_, seed, options_.mode.value_or(InputMode::kNormal));
  given_->ApplySettings(current_.arguments);
  current_.infeed = given_->Infeed();
  current_.experiment.host = {.rng_seed = options_.keeps_rng_seed ? options_.seed : seed,
                              .infeed = current_.infeed};
  current_.golden = given_->Golden(number);
  current_.golden_details = given_->golden_details();
  current_.number = number;
  return current_;
}

void Inputs::ForEachIteration(bool compares, absl::FunctionRef<void(const Iteration&)> body) {
  Load(0);
  for (const std::string& note : given_.value().notes()) job_.Say("note: " + note);
  for (const std::string& warning : given_.value().warnings()) job_.Warn(warning);
  const int64_t count = IterationCount(compares);
  JobResult& result = job_.result();
  for (int64_t number = 0; number < count && result.status == ExitStatus::kOk; ++number) {
    Load(result.iteration = number);
    current_.is_last = number + 1 == count;
    body(current_);
    job_.RequireFilesUnchanged();
  }
  if (count > 1 && result.status != ExitStatus::kOk) job_.Say(WhichIterationFailed());
}

int64_t Inputs::IterationCount(bool compares) const {
  const int64_t held =
      compares ? std::max(given_.value().RunCount(), std::ssize(options_.calls)) : 1;
  if (options_.iterations && *options_.iterations < held) {
    job_.Warn(fmt::format("the files hold {} runs, and --iterations leaves {} of them out", held,
                          held - *options_.iterations));
  }
  return options_.iterations.value_or(held);
}

std::string Inputs::WhichIterationFailed() const {
  if (!options_.calls.empty()) {
    return fmt::format("that is in call {} of {}, {}", call_ + 1, options_.calls.size(),
                       options_.calls[call_]);
  }
  return fmt::format("iteration {} failed{}", current_.number + 1,
                     are_generated()
                         ? fmt::format("; --seed={} repeats it", options_.seed + current_.number)
                         : "");
}

std::string Inputs::GeneratedOnes() const {
  constexpr size_t kMostNamed = 4;
  std::vector<std::string> names;
  for (const Instruction* x : module_.entry->parameters()) {
    if (are_generated() && !given_.value().IsSet(x->parameter_number()))
      names.push_back(ScopeOf(*x).empty() ? x->name : ScopeOf(*x));
  }
  if (names.empty()) return "";
  const std::string how =
      fmt::format("generated, with --seed={} --input-mode={}", options_.seed + current_.number,
                  SpellingOf(options_.mode.value_or(InputMode::kNormal)));
  if (names.size() == current_.arguments.size()) return "all inputs were " + how;
  return fmt::format("{} of {} inputs were {}: {}{}", names.size(), current_.arguments.size(), how,
                     fmt::join(names | std::views::take(kMostNamed), ", "),
                     names.size() > kMostNamed ? ", ..." : "");
}

}  // namespace hlorun
