#include "commands/run.h"

#include "formats/arrays/literal_file.h"
#include "formats/proto/files.h"
#include "ir/printing/literal_printer.h"
#include "request.h"
#include "support/progress.h"
#include "support/stopwatch.h"
#include "support/threads.h"

namespace hlorun {
namespace {

class Runner {
 public:
  Runner(Job& job, Lineup& sides, const Request& request)
      : job_(job),
        result_(job.result()),
        sides_(sides),
        request_(request),
        options_(request.run),
        inputs_(job, sides.whole(), request.inputs) {}

  void RunAll() {
    RequireWritable(options_.output, inputs_.module().entry->root->shape);
    result_.result_shape = ToString(inputs_.module().entry->root->shape);
    CompileAndLoadInputs();
    if (request_.compares()) comparer_.emplace(job_, inputs_, Comparing());
    inputs_.ForEachIteration(request_.compares() || options_.take_runs,
                             [&](const Iteration& iteration) { RunOnce(iteration); });
    result_.schedules = sides_.own().Loaded().Schedules();
    if (request_.measure.benchmarks) Benchmark(job_, sides_.Compiled(), inputs_, request_.measure);
    WriteProfileAndPage(job_, sides_.own(), inputs_.current(), request_.measure,
                        comparer_ ? comparer_->mismatch() : std::nullopt);
    if (!options_.record.empty()) proto::WriteRecordings(options_.record, recordings_);
    if (options_.take_runs && result_.status == ExitStatus::kOk)
      options_.take_runs(job_, inputs_, recordings_);
  }

 private:
  void CompileAndLoadInputs() {
    Stopwatch stopwatch;
    // Inputs are loaded meanwhile. Huge made-up ones wait, so as not to hold up an error.
    constexpr double kMostEagerBytes = 1 << 30;
    std::optional<HelperThread> reader;
    if (request_.inputs.given.has_inputs() ||
        Footprint::OfArguments(inputs_.module()).bytes() <= kMostEagerBytes)
      reader.emplace([&] { inputs_.Load(0); });
    const Progress::Task task("compiling, and loading the inputs");
    sides_.own().Loaded();
    result_.compile_ms = stopwatch.Lap("compiling, in all");
    if (reader) reader->Wait();
    inputs_.Load(0);
    stopwatch.Lap("inputs");
  }

  CompareOptions Comparing() const {
    CompareOptions options = request_.compare;
    if (sides_.own().is_partitioned() && std::exchange(options.explains, false)) {
      job_.Say(
          "note: --explain looks into one module; --bisect finds which of XLA's passes sets two "
          "apart");
    }
    return options;
  }

  void RunOnce(const Iteration& iteration) {
    Outcome own = sides_.own().Run(iteration);
    RecordTime(job_, own.run_ms, 1);
    result_.messages += sides_.own().device().TakeNotes();
    job_.RequireFilesUnchanged();

    Stopwatch stopwatch;
    for (size_t i = 0; i < iteration.arguments.size(); ++i)
      PrintIfAsked(fmt::format("argument {}", i), iteration.arguments[i]);
    const bool is_in_pieces = own.partitioning != nullptr;
    if (!is_in_pieces) PrintIfAsked("result", own.value);
    std::optional<Literal> reference;
    if (comparer_) comparer_->Restart();
    for (const std::unique_ptr<Side>& other : sides_.others()) {
      const Outcome expected = other->Run(iteration);
      comparer_.value().Compare(own, *other, expected);
      if (other->module() != nullptr) reference = expected.value;
    }
    if (is_in_pieces) PrintIfAsked("result", own.value);
    if (reference) PrintIfAsked("reference", *reference);
    if (!options_.record.empty() || options_.take_runs)
      recordings_.push_back({iteration.arguments, own.value, reference});
    if (iteration.is_last || result_.status != ExitStatus::kOk) Deliver(own);
    stopwatch.Lap("results");
  }

  std::string Printed(const Literal& value) const {
    return (options_.abridges ? ToAbridgedString(value) : ToString(value)) + "\n";
  }

  void PrintIfAsked(std::string_view label, const Literal& value) {
    if (options_.prints_literals) result_.output += fmt::format("{}: {}", label, Printed(value));
  }

  // Writing keeps only one core busy, so another looks for NaNs, unless a comparison has.
  void Store(const Literal& result) {
    std::optional<std::string> warning;
    std::optional<HelperThread> search;
    if (!comparer_)
      search.emplace([&] { warning = WarningOfNans(result, OutputNames(inputs_.module())); });
    if (!options_.take_runs) WriteLiteral(options_.output, result);
    if (search) search->Wait();
    if (warning) job_.Warn(*warning);
  }

  void Deliver(const Outcome& own) {
    const std::vector<Literal>& outfeed = own.outfeed.value();
    if (!options_.outfeed.empty()) {
      WriteLiteral(options_.outfeed, Literal::Tuple(outfeed));
    } else if (!outfeed.empty() && !request_.compare.has_reference()) {
      job_.Say(fmt::format("note: {} outfeed values were dropped; --outfeed=FILE keeps them",
                           outfeed.size()));
    }
    if (options_.take_runs || !options_.output.empty()) return Store(own.value);
    const MeasureOptions& measure = request_.measure;
    const bool shows_something_else = comparer_ || options_.prints_literals || measure.benchmarks ||
                                      measure.profiles || !measure.html.empty();
    if (!shows_something_else) result_.output += Printed(own.value);
  }

  Job& job_;
  JobResult& result_;
  Lineup& sides_;
  const Request& request_;
  const RunOptions& options_;
  Inputs inputs_;
  std::optional<Comparer> comparer_;
  std::vector<Recording> recordings_;
};

}  // namespace

void CompileAndRun(Job& job, Lineup& sides, const Request& request) {
  Runner(job, sides, request).RunAll();
}

}  // namespace hlorun
