#include "harness/job.h"

#include <fmt/format.h>

#include "codegen/footprint.h"
#include "formats/arrays/literal_file.h"
#include "formats/module_file.h"
#include "formats/proto/files.h"
#include "harness/compare/comparison.h"
#include "harness/inputs/inputs.h"
#include "harness/overwriting.h"
#include "harness/reports/page.h"
#include "harness/reports/profile.h"
#include "harness/triage/explanation.h"
#include "harness/triage/inspection.h"
#include "harness/triage/reducer.h"
#include "ir/printing/literal_printer.h"
#include "ir/verifier.h"
#include "support/file.h"
#include "support/stopwatch.h"
#include "support/threads.h"

namespace hlorun {
namespace {

using codegen::Footprint;

Pipeline SelectedPasses(const JobOptions& options) {
  Pipeline passes = options.passes ? PassesNamed(*options.passes) : DefaultPasses(options.backend);
  for (const Pass* disabled : PassesNamed(options.disabled_passes)) std::erase(passes, disabled);
  return passes;
}

// Those that make another run compare the same way.
std::string FlagsOf(const JobOptions& options) {
  std::string flags = fmt::format("--backend={} --reference={}", Name(options.backend),
                                  Name(options.reference.value_or(Backend::kInterpreter)));
  if (options.passes) flags += fmt::format(" --passes={},", fmt::join(*options.passes, ","));
  if (!options.disabled_passes.empty())
    flags += fmt::format(" --disable-passes={}", fmt::join(options.disabled_passes, ","));
  if (options.tolerance.absolute)
    flags += fmt::format(" --abs-error={}", *options.tolerance.absolute);
  if (options.tolerance.relative)
    flags += fmt::format(" --rel-error={}", *options.tolerance.relative);
  if (!options.compile.cpu_arch.empty()) flags += " --cpu-arch=" + options.compile.cpu_arch;
  if (!options.compile.planted_fault.empty())
    flags += " --plant-fault=" + options.compile.planted_fault;
  return flags + (options.tolerance.is_exact ? " --exact" : "") +
         (options.compile.allows_tf32 ? " --tf32" : "");
}

class Job {
 public:
  Job(const JobOptions& options, JobResult& result)
      : options_(options),
        result_(result),
        experiment_{options.backend, SelectedPasses(options), options.compile} {
    experiment_.options.notes = &result.messages;
  }

  // A file that changed under the run explains any failure better than the failure itself does.
  void Run(InputFile file) {
    ProtectFiles();
    try {
      RunUnwatched(std::move(file));
    } catch (const std::exception&) {
      watch_.RequireUnchanged();
      throw;
    }
  }

 private:
  void RunUnwatched(InputFile file) {
    Stopwatch stopwatch;
    LoadedModule loaded = ReadModule(std::move(file), watch_);
    std::unique_ptr<Module> module = std::move(loaded.module);
    Adopt(std::move(loaded.recording));
    result_.parse_ms = stopwatch.Lap("parsing and verifying");
    if (options_.emit != Stage::kHlo || !experiment_.passes.empty()) RequireUnderstood(*module);
    if (options_.fills_elided_constants) {
      RequireRoom(Footprint::OfElidedConstants(*module));
      FillElidedConstants(*module, options_.seed);
    }
    if (options_.emit) return Emit(*module, *options_.emit);
    original_ = module->Clone();
    if (!options_.reduce_to.empty() || options_.finds_nan || options_.print_values)
      return Investigate();

    RequireWritable(options_.output, original_->entry->root->shape);
    const Arguments constants =
        options_.hides_constants ? TurnConstantsIntoParameters(*module) : Arguments();
    const Module& lowered = *module;
    // Files are read meanwhile. Made-up inputs wait, since the module may prove too large.
    std::optional<HelperThread> reader;
    if (!options_.given.inputs.empty()) reader.emplace([&] { ReadInputs(0); });
    executable_ =
        Compile(std::move(module), experiment_.passes, experiment_.backend, experiment_.options);
    result_.compile_ms = stopwatch.Lap("compiling, in all");
    reader ? reader->Wait() : ReadInputs(0);
    stopwatch.Lap("inputs");
    for (int64_t iteration = 0;
         iteration < options_.iterations && result_.status == ExitStatus::kOk; ++iteration) {
      if (iteration > 0) ReadInputs(iteration);
      executable_->Load(Join(arguments_, constants));
      RunOnce(iteration + 1 == options_.iterations);
      if (options_.iterations > 1 && result_.status != ExitStatus::kOk)
        Say(fmt::format("iteration {} failed; --seed={} repeats it", iteration + 1,
                        options_.seed + iteration));
    }
    if (options_.benchmarks) Benchmark();
    Illustrate(lowered);
    if (!options_.record.empty()) proto::WriteRecordings(options_.record, runs_);
  }

  void ProtectFiles() {
    const bool rewrites_module = options_.emit == Stage::kHlo;
    if (!rewrites_module) RequireNotAModule("--output", options_.output);
    for (const auto& [flag, path] : {std::pair("--outfeed", &options_.outfeed),
                                     {"--record", &options_.record},
                                     {"--html", &options_.html},
                                     {"--trace", &options_.trace}})
      RequireNotAModule(flag, *path);
    if (IsSameFile(options_.reduce_to, result_.file))
      RequireNotAModule("--reduce", options_.reduce_to);
    for (const std::string& path : {options_.output, options_.outfeed, options_.record}) {
      if (IsAmong(path, options_.given.expected))
        Say(fmt::format(
            "warning: this run overwrites its own golden, {}, so the next one cannot fail", path));
    }
  }

  void Adopt(Recording recording) {
    const bool replays = options_.given.inputs.empty() && !options_.input_mode;
    if (!replays) recording.arguments.reset();
    recording_ = std::move(recording);
    if (options_.input_mode && std::ranges::count(options_.given.expected, kRecorded) > 0)
      BadInput({}, "--expected=recorded is for the recorded inputs, which --input-mode replaces");
    if (!options_.checks_dump || !options_.given.expected.empty()) return;
    if (replays && recording_.result) {
      options_.given.expected = {std::string(kRecorded)};
    } else if (!options_.reference) {
      options_.reference = Backend::kInterpreter;
      Say("warning: no result is recorded for these inputs, so the interpreter is the reference");
    }
  }

  void Say(std::string_view message) {
    result_.messages += fmt::format("{}: {}\n", result_.file, message);
  }
  std::string Printed(const Literal& value) const {
    return (options_.abridges ? ToAbridgedString(value) : ToString(value)) + "\n";
  }
  bool compares() const { return !options_.given.expected.empty() || options_.reference; }

  void RequireRoom(const Footprint& footprint) const {
    footprint.RequireWithin(options_.compile.most_bytes);
  }

  void Emit(Module& module, Stage stage) {
    watch_.RequireUnchanged();
    const std::string text =
        hlorun::Emit(module, experiment_.passes, experiment_.backend, stage, experiment_.options);
    options_.output.empty() ? void(result_.output = text) : WriteFile(options_.output, text);
    if (compares()) Say("warning: nothing was compared, since --emit stops before the run");
  }

  void ReadInputs(int64_t iteration) {
    const uint64_t seed = options_.seed + iteration;
    RequireRoom(Footprint::OfArguments(*original_));
    if (!given_) given_.emplace(*original_, options_.given, recording_, watch_);
    std::optional<Arguments> arguments = given_->Arguments(iteration);
    arguments_ = arguments ? std::move(*arguments)
                           : GenerateArguments(*original_, seed,
                                               options_.input_mode.value_or(InputMode::kNormal));
    // Where they lie in a file they are slower to read, by less than one copy costs.
    if (options_.benchmarks) {
      for (Literal& argument : arguments_) argument = argument.Clone();
    }
    infeed_ = given_->Infeed();
    golden_ = given_->Golden(iteration);
    experiment_.host = {.rng_seed = options_.keeps_rng_seed ? options_.seed : seed,
                        .infeed = infeed_};
  }

  // These take the place of a run.
  void Investigate() {
    RequireRoom(Footprint::OfInterpreting(*original_));
    ReadInputs(0);
    if (options_.print_values) {
      result_.output = ValuesMatching(*options_.print_values, experiment_, *original_, arguments_,
                                      options_.abridges);
      if (result_.output.empty()) Say("warning: no instruction that ran has such a name");
    }
    if (options_.finds_nan) {
      const std::string found = FindNan(experiment_, *original_, arguments_);
      result_.output += found.empty() ? "no instruction makes a NaN or an infinity\n" : found;
      if (!found.empty()) result_.status = ExitStatus::kMismatch;
    }
    if (!options_.reduce_to.empty()) {
      Say(Reduce({options_.reduce_to, options_.interesting, experiment_,
                  experiment_.AsReference(options_.reference.value_or(Backend::kInterpreter)),
                  options_.tolerance, FlagsOf(options_), options_.timeout_seconds},
                 *original_, arguments_));
    } else if (compares()) {
      Say("warning: nothing was compared, since only the interpreter ran");
    }
    watch_.RequireUnchanged();
  }

  void RunOnce(bool is_last) {
    HostState host = experiment_.host;
    Stopwatch stopwatch;
    executable_->Run(host);
    RecordTime(stopwatch.Lap("running"), 1);
    const Literal value = executable_->Result();
    watch_.RequireUnchanged();
    if (!options_.record.empty()) runs_.push_back({arguments_, value.Clone()});
    if (options_.prints_literals) {
      for (size_t i = 0; i < arguments_.size(); ++i)
        result_.output += fmt::format("argument {}: {}", i, Printed(arguments_[i]));
      result_.output += "result: " + Printed(value);
    }
    if (const auto& expected = options_.given.expected; !expected.empty())
      Judge(value, golden_, expected[0] == kRecorded ? "the recorded result" : "the expected value",
            is_last);
    if (options_.reference) CompareWithReference(value, host.outfeed, *options_.reference, is_last);
    if (is_last || result_.status != ExitStatus::kOk) Deliver(value, host.outfeed);
    watch_.RequireUnchanged();
    stopwatch.Lap("results");
  }

  // The simulator's time says nothing of a GPU's.
  void RecordTime(double milliseconds, int64_t runs) {
    result_.runs = runs;
    if (options_.backend != Backend::kGpuSim) result_.run_ms = milliseconds;
  }

  void Deliver(const Literal& value, const std::vector<Literal>& outfeed) {
    if (!options_.outfeed.empty()) {
      WriteLiteral(options_.outfeed, Literal::Tuple(outfeed));
    } else if (!outfeed.empty() && !options_.reference) {
      Say(fmt::format("note: {} outfeed values were dropped; --outfeed=FILE keeps them",
                      outfeed.size()));
    }
    if (options_.take_result)
      return result_.status == ExitStatus::kOk ? options_.take_result(arguments_, value) : void();
    if (!options_.output.empty()) return WriteLiteral(options_.output, value);
    if (!compares() && !options_.benchmarks && !options_.profiles && !options_.prints_literals &&
        options_.html.empty())
      result_.output = Printed(value);
  }

  void Judge(const Literal& actual, const Literal& expected, std::string_view other,
             bool tells_success) {
    const Comparison comparison =
        Compare(actual, expected, Tolerance(options_.tolerance, *original_));
    watch_.RequireUnchanged();
    if (comparison.mismatch.empty()) {
      if (tells_success) Say(fmt::format("{} agrees with {}", Name(options_.backend), other));
      if (!comparison.caveat.empty()) Say("warning: " + comparison.caveat);
      return;
    }
    Say(fmt::format("{} differs from {}", Name(options_.backend), other));
    result_.messages += comparison.mismatch;
    result_.status = ExitStatus::kMismatch;
    if (mismatch_) return;
    mismatch_.emplace(actual, expected);
    if (options_.explains && Compatible(actual.shape(), original_->entry->root->shape) &&
        Compatible(actual.shape(), expected.shape())) {
      result_.messages += Explain(experiment_, *original_, arguments_, actual, expected);
    }
  }

  void CompareWithReference(const Literal& value, const std::vector<Literal>& outfeed,
                            Backend backend, bool is_last) {
    Experiment plain = experiment_.AsReference(backend);
    if (options_.optimizes_reference) plain.passes = Join(plain.passes, DefaultPasses(backend));
    if (!reference_) reference_ = Compile(original_->Clone(), plain.passes, backend, plain.options);
    reference_->Load(arguments_);
    HostState host = plain.host;
    reference_->Run(host);
    if (!runs_.empty()) runs_.back().reference_result = reference_->Result().Clone();
    if (options_.prints_literals) result_.output += "reference: " + Printed(reference_->Result());
    Judge(value, reference_->Result(), Name(backend), is_last);
    if (!outfeed.empty() || !host.outfeed.empty()) {
      Judge(Literal::Tuple(outfeed), Literal::Tuple(host.outfeed),
            fmt::format("{} on the outfeed", Name(backend)), is_last);
    }
    if (is_last && backend == options_.backend && experiment_.passes.empty() &&
        !options_.optimizes_reference)
      Say("warning: both sides are the same backend with no passes");
    if (is_last && backend == options_.backend && options_.optimizes_reference &&
        experiment_.passes == DefaultPasses(backend))
      Say("warning: both sides are the same backend with the same passes");
  }

  // The run that gave the result was the warm-up.
  void Benchmark() {
    constexpr double kMilliseconds = 1000;
    constexpr size_t kFewestRuns = 3;
    if (options_.backend == Backend::kGpuSim)
      return Say("warning: nothing was timed, since gpu-sim is not a GPU");
    std::vector<double> times;
    for (const Stopwatch total;
         times.size() < kFewestRuns || total.milliseconds() < kMilliseconds;) {
      HostState host = experiment_.host;
      const Stopwatch stopwatch;
      executable_->Run(host);
      times.push_back(stopwatch.milliseconds());
    }
    std::ranges::sort(times);
    const double median = times[times.size() / 2];
    RecordTime(median, std::ssize(times));
    result_.output +=
        fmt::format("{}: median {:.4g} ms, fastest {:.4g} ms, {} runs on {}\n", result_.file,
                    median, times[0], times.size(), Name(options_.backend));
  }

  void Illustrate(const Module& lowered) {
    const bool wants_profile = options_.profiles || !options_.trace.empty();
    if (!wants_profile && options_.html.empty()) return;
    HostState host = experiment_.host;
    const std::vector<KernelRun> runs = executable_->Profile(host);
    if (!options_.html.empty())
      WriteFile(options_.html, PageOf({result_.file, result_.messages, &lowered, runs,
                                       executable_->Buffers(), mismatch_}));
    if (wants_profile && runs.empty())
      return Say("warning: nothing was profiled; only the cpu backend's kernels can be");
    if (options_.profiles) result_.output += ProfileTable(runs);
    if (!options_.trace.empty()) WriteFile(options_.trace, TraceOf(runs));
  }

  JobOptions options_;
  JobResult& result_;
  FileWatch watch_;
  Recording recording_;
  std::optional<GivenValues> given_;
  std::vector<Recording> runs_;  // for --record
  Experiment experiment_;
  std::unique_ptr<const Module> original_;
  std::unique_ptr<Executable> executable_, reference_;
  std::vector<Literal> arguments_, infeed_;
  Literal golden_;
  std::optional<std::pair<Literal, Literal>> mismatch_;
};

}  // namespace

JobResult RunJob(InputFile file, const JobOptions& options) {
  JobResult result{.file = file.name()};
  CatchFailures(result, [&] { Job(options, result).Run(std::move(file)); });
  if (result.status > ExitStatus::kMismatch && !options.prints_literals) result.output.clear();
  return result;
}

JobResult RunFile(const std::string& path, const JobOptions& options) {
  JobResult result{.file = path};
  CatchFailures(result, [&] { result = RunJob(InputFile(path), options); });
  return result;
}

}  // namespace hlorun
