#include "commands/run.h"

#include "formats/arrays/literal_file.h"
#include "formats/proto/files.h"
#include "ir/printing/literal_printer.h"
#include "support/progress.h"
#include "support/stopwatch.h"
#include "support/threads.h"

namespace hlorun {
namespace {

class Runner {
 public:
  Runner(Job& job, const RunOptions& options, const CompareOptions& compare,
         const MeasureOptions& measure)
      : job_(job),
        result_(job.result()),
        options_(options),
        compare_(compare),
        measure_(measure),
        comparer_(job, compare) {}

  void RunAll() {
    RequireWritable(options_.output, job_.module().entry->root->shape);
    CompileAndLoadInputs();
    const int64_t iterations =
        job_.IterationCount(comparer_.has_anything_to_compare() || options_.take_runs);
    for (int64_t i = 0; i < iterations && result_.status == ExitStatus::kOk; ++i) {
      if (i > 0) LoadInputs(i);
      RunOnce(i + 1 == iterations);
      if (iterations > 1 && result_.status != ExitStatus::kOk) job_.SayWhichIterationFailed(i);
    }
    result_.schedules = run_->Schedules();
    if (measure_.benchmarks) Benchmark(job_, *run_);
    WriteProfileAndPage(job_, *program_, *run_, measure_, comparer_.mismatch());
    if (!options_.record.empty()) proto::WriteRecordings(options_.record, recordings_);
    if (options_.take_runs && result_.status == ExitStatus::kOk)
      options_.take_runs(job_, recordings_);
  }

 private:
  void CompileAndLoadInputs() {
    Stopwatch stopwatch;
    const Experiment& experiment = job_.experiment();
    std::unique_ptr<Module> module =
        (comparer_.partitioning() ? comparer_.partitioning()->stacked() : job_.module()).Clone();
    if (options_.hides_constants) constants_ = TurnConstantsIntoParameters(*module);
    // Files are read meanwhile. Made-up inputs wait, since the module may prove too large.
    std::optional<HelperThread> reader;
    if (job_.options().given.has_inputs()) reader.emplace([&] { LoadInputs(0); });
    const Progress::Task task("compiling, and loading the inputs");
    CompileOptions compiling = experiment.options;
    compiling.ranks = options_.ranks;
    program_ = Compile(std::move(module), experiment.device(), compiling);
    run_ = program_->NewRun(experiment.device());
    result_.compile_ms = stopwatch.Lap("compiling, in all");
    if (reader) {
      reader->Wait();
    } else {
      LoadInputs(0);
    }
    job_.SayRemarksOnInputs();
    stopwatch.Lap("inputs");
  }

  void LoadInputs(int64_t iteration) {
    job_.LoadInputs(iteration);
    if (!measure_.benchmarks) return;
    // Where they lie in a file they are slower to read, by less than one copy costs.
    for (Literal& argument : job_.arguments()) argument = argument.Clone();
  }

  void RunOnce(bool is_last) {
    run_->Upload(Join(comparer_.partitioning() ? comparer_.partitioning()->Cut(job_.arguments())
                                               : job_.arguments(),
                      constants_));
    HostState host = job_.experiment().host;
    Stopwatch stopwatch;
    const DeviceBuffers results = Execute(host);
    RecordTime(job_, stopwatch.Lap("running"), 1);
    Literal value = run_->Download(results);
    result_.messages += job_.experiment().device().TakeNotes();
    job_.RequireFilesUnchanged();

    for (size_t i = 0; i < job_.arguments().size(); ++i)
      PrintIfAsked(fmt::format("argument {}", i), job_.arguments()[i]);
    comparer_.StartIteration();
    std::optional<Literal> expected;
    if (comparer_.partitioning())
      std::tie(value, expected) = comparer_.WithPartitioned(value, is_last);
    PrintIfAsked("result", value);
    comparer_.WithGolden(value, is_last);
    if (!expected) expected = comparer_.WithReference(value, host.outfeed, is_last);
    if (expected) PrintIfAsked("reference", *expected);
    if (!options_.record.empty() || options_.take_runs)
      recordings_.push_back({job_.arguments(), value.Clone(),
                             expected ? std::optional(expected->Clone()) : std::nullopt});
    if (is_last || result_.status != ExitStatus::kOk) Deliver(value, host.outfeed);
    job_.RequireFilesUnchanged();
    stopwatch.Lap("results");
  }

  DeviceBuffers Execute(HostState& host) {
    const Progress::Task task("running on {}", Name(job_.experiment().backend));
    return run_->Execute(host);
  }

  std::string Printed(const Literal& value) const {
    return (options_.abridges ? ToAbridgedString(value) : ToString(value)) + "\n";
  }

  void PrintIfAsked(std::string_view label, const Literal& value) {
    if (options_.prints_literals) result_.output += fmt::format("{}: {}", label, Printed(value));
  }

  void Deliver(const Literal& value, const std::vector<Literal>& outfeed) {
    if (!options_.outfeed.empty()) {
      WriteLiteral(options_.outfeed, Literal::Tuple(outfeed));
    } else if (!outfeed.empty() && !compare_.has_reference()) {
      job_.Say(fmt::format("note: {} outfeed values were dropped; --outfeed=FILE keeps them",
                           outfeed.size()));
    }
    const bool is_stored = options_.take_runs || !options_.output.empty();
    if (is_stored && !comparer_.has_anything_to_compare()) {
      if (const std::optional<std::string> warning =
              WarningOfNans(value, OutputNames(job_.module())))
        job_.Warn(*warning);
    }
    if (options_.take_runs) return;
    if (!options_.output.empty()) return WriteLiteral(options_.output, value);
    const bool shows_something_else = comparer_.has_anything_to_compare() ||
                                      options_.prints_literals || measure_.benchmarks ||
                                      measure_.profiles || !measure_.html.empty();
    if (!shows_something_else) result_.output += Printed(value);
  }

  Job& job_;
  JobResult& result_;
  const RunOptions& options_;
  const CompareOptions& compare_;
  const MeasureOptions& measure_;
  Arguments constants_;  // that have become parameters
  std::unique_ptr<const Program> program_;
  std::unique_ptr<Run> run_;
  Comparer comparer_;
  std::vector<Recording> recordings_;
};

}  // namespace

void CompileAndRun(Job& job, const RunOptions& options, const CompareOptions& compare,
                   const MeasureOptions& measure) {
  job.PrepareModule();
  Runner(job, options, compare, measure).RunAll();
}

}  // namespace hlorun
