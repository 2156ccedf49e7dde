#include "commands/bisect.h"

#include <fmt/format.h>

#include <filesystem>

#include "formats/dump_folder.h"
#include "harness/regrouping.h"
#include "harness/suite/reduced_case.h"
#include "harness/triage/divergence.h"
#include "ir/equality.h"
#include "ir/on_devices.h"
#include "ir/printing/module_printer.h"
#include "support/file.h"
#include "support/progress.h"

namespace hlorun {
namespace {

namespace fs = std::filesystem;

void RequireFolder(const std::string& folder) {
  if (std::error_code absent; !fs::is_directory(folder, absent))
    BadInput({}, "--bisect takes a folder that XLA dumped into, and {} is none", folder);
}

std::string NameOf(const DumpedStage& stage) { return fs::path(stage.path).filename(); }

// Every stage is run, since a later pass may undo what an earlier one did.
class Bisector {
 public:
  Bisector(Job& job, const Subject& given, const Request& request, const Iteration& iteration)
      : job_(job),
        output_(job.result().output),
        given_(given),
        request_(request),
        tolerance_(request.compare.tolerance),
        iteration_(iteration) {}

  void Run(const std::vector<DumpedStage>& stages) {
    Progress progress;
    bool is_found = false;
    for (size_t i = 0; i < stages.size() && !is_found; ++i) {
      progress.Show(fmt::format("stage {} of {}: {}", i + 1, stages.size(), stages[i].pass));
      is_found = Changes(stages[i]);
    }
    if (!is_found) {
      if (agreeing_ < 2) Unsupported({}, "too few stages can be run:\n{}", skipped_);
      output_ += fmt::format("{}: no pass changes the result, in {} stages\n", given_.module().name,
                             agreeing_);
      JudgeXlaResult();
    }
    if (!skipped_.empty())
      job_.Warn("these stages were skipped:\n" + skipped_.substr(0, skipped_.size() - 1));
  }

 private:
  bool Changes(const DumpedStage& stage) {
    std::shared_ptr<const Subject> subject;
    std::optional<CompiledSide> side;
    std::optional<Outcome> outcome;
    bool is_partitioned = false;
    try {
      subject = std::make_shared<Subject>(job_, stage.path, request_.inputs);
      is_partitioned =
          last_whole_ && IsPartitionedFrom(subject->as_written(), last_whole_->as_written());
      if (!is_partitioned && ChangesSignature(stage, subject->as_written())) return true;
      if (!is_partitioned) RequireSameArrays(given_.module(), subject->module());
      if (!last_ || !SameComputation(*subject->as_written().entry, *last_->as_written().entry)) {
        // Past the partitioner, the last whole stage says how the arrays are cut.
        side.emplace("a stage", iteration_.experiment, *subject,
                     is_partitioned ? *last_whole_ : given_);
        outcome = side->Run(iteration_);
      }
    } catch (const Error& error) {
      if (error.status() == ExitStatus::kBug) throw;
      skipped_ += fmt::format("  {}: {}\n", NameOf(stage), error.cause());
      if (!stage.pass.empty()) unseen_passes_.push_back(stage.pass);
      return false;
    }
    const Comparison comparison = outcome ? CompareWithFirst(subject, *outcome) : Comparison();
    if (!comparison.mismatch.empty()) {
      Name(stage, comparison.mismatch);
      if (!is_partitioned) {
        ShowReducedPair(subject->module());
      } else if (last_ != last_whole_) {
        output_ += "the instructions that differ:\n" +
                   Differences(last_->as_written(), subject->as_written());
      }
      return true;
    }
    for (const std::string& warning : comparison.warnings) {
      if (agreeing_ == 0) job_.Warn(warning);
    }
    ++agreeing_;
    last_ = subject;
    if (!is_partitioned) last_whole_ = subject;
    unseen_passes_.clear();
    return false;
  }

  Comparison CompareWithFirst(const std::shared_ptr<const Subject>& subject, Outcome& outcome) {
    if (!judge_) {
      first_ = subject;
      first_arguments_ = Regrouped(iteration_.arguments, first_->module());
      first_outcome_ = outcome;
      judge_.emplace(tolerance_, iteration_.experiment, first_->module(), first_arguments_);
    }
    const Comparison comparison = Compare(*judge_, outcome, first_outcome_);
    NoteVerdict(comparison, tolerance_, job_.result());
    return comparison;
  }

  // Only the partitioner may give a module other arrays, so until it has run, a module for several
  // devices that has others is merely one that cannot be compared.
  bool ChangesSignature(const DumpedStage& stage, const Module& module) {
    if (!last_ || (module.config.device_count() > 1 && last_ == last_whole_)) return false;
    try {
      RequireSameArrays(last_->as_written(), module);
      return false;
    } catch (const Error& error) {
      Name(stage, error.cause() + "\n");
      return true;
    }
  }

  void Name(const DumpedStage& stage, const std::string& mismatch) {
    job_.result().status = ExitStatus::kMismatch;
    const bool is_named = !stage.pass.empty() && stage.pass != "pipeline-start";
    output_ +=
        fmt::format("{}: the result first changes after {}{}, in {}\n{}", given_.module().name,
                    is_named ? "the pass " + stage.pass : "a step that has no dump of its own",
                    unseen_passes_.empty() ? ""
                                           : fmt::format(" or one before it that was skipped ({})",
                                                         fmt::join(unseen_passes_, ", ")),
                    NameOf(stage), mismatch);
  }

  void ShowReducedPair(const Module& module) {
    if (!CallsOnDevices(module).empty()) return;  // the reducer does not see into those
    const Progress::Task task("reducing the two stages");
    const Module& good = last_whole_->module();
    const auto [before, after, arguments] = FindDivergence(
        iteration_.experiment, good, module, Regrouped(iteration_.arguments, good), tolerance_);
    output_ += "the instructions that differ:\n" + Differences(*before, *after);
    for (const Module* part : {before.get(), after.get()}) {
      for (const Computation* computation : part->Computations()) {
        for (Instruction* x : computation->instructions()) x->annotations.clear();
      }
    }
    Deliver(ToString(*before), ToString(*after), Regrouped(arguments, *after));
  }

  void Deliver(const std::string& before, const std::string& after, const Arguments& arguments) {
    constexpr size_t kMostPrinted = 4000;
    const ReducedCase reduced{request_.reduce.path, request_.bisected};
    if (reduced.path.empty()) {
      if (before.size() + after.size() <= kMostPrinted)
        output_ += fmt::format("a reduced pair:\n\n{}\n{}\n", before, after);
      output_ += "--reduce=OUT.hlo writes the reduced pair as a test case, with its inputs\n";
      return;
    }
    const fs::path reference = reduced.reference_path();
    WriteFile(reference, before);
    reduced.Write({"--reference-module=" + reference.filename().string()}, arguments, after);
    output_ += fmt::format("the reduced pair is {} and {}\n", reference.string(), reduced.path);
  }

  void JudgeXlaResult() {
    if (request_.inputs.given.expected.empty()) return;
    const Outcome expected = StoredSide("").Run(iteration_);
    Tolerance::Request tolerance = tolerance_;
    tolerance.allows_tf32 |= iteration_.golden_details.is_from_gpu;
    const auto compare = [&](const Subject& stage) {
      const Arguments arguments = Regrouped(iteration_.arguments, stage.module());
      Judge judge(tolerance, iteration_.experiment, stage.module(), arguments);
      return Compare(judge, first_outcome_, expected);
    };
    // XLA's passes may have made a sum noisier, so the last stage's noise counts too.
    Comparison comparison = compare(*first_);
    if (!comparison.mismatch.empty() && compare(*last_whole_).mismatch.empty()) comparison = {};
    if (comparison.mismatch.empty())
      return void(output_ += "the expected result agrees with them\n");
    job_.result().status = ExitStatus::kMismatch;
    output_ += fmt::format(
        "the expected result differs from them all, so the fault is in XLA's code generation{}\n{}",
        unseen_passes_.empty() ? "" : ", or in a last pass that was skipped", comparison.mismatch);
  }

  Job& job_;
  std::string& output_;
  const Subject& given_;  // it may be a snapshot's module, which is optimized
  const Request& request_;
  const Tolerance::Request& tolerance_;
  const Iteration& iteration_;
  std::shared_ptr<const Subject> first_, last_, last_whole_;  // of the stages that ran and agreed
  Arguments first_arguments_;
  Outcome first_outcome_;
  std::optional<Judge> judge_;
  int64_t agreeing_ = 0;
  std::string skipped_;
  std::vector<std::string> unseen_passes_;  // since the last stage that ran
};

}  // namespace

std::vector<std::string> FunctionsToBisect(const std::string& folder, const InputOptions& inputs) {
  RequireFolder(folder);
  std::vector<std::string> all;
  for (const DumpedFunction& function : DumpedFunctions(folder)) {
    if (IsDumpedModule(function.file)) all.push_back(function.file);
  }
  if (all.empty()) BadInput({}, "{} holds no module that XLA dumped", folder);
  const GivenValues::Texts& given = inputs.given;
  if (all.size() == 1 || Join(given.inputs, given.settings, given.expected).empty()) return all;
  std::vector<std::string> fitting;
  std::ranges::copy_if(all, std::back_inserter(fitting), [&](const std::string& path) {
    bool fits = false;
    RunJob(InputFile(path), {Backend::kInterpreter}, [&](Job& job, LoadedModule loaded) {
      const Subject subject(job, std::move(loaded), inputs);
      const Literal golden = Inputs(job, subject, inputs).Load(0).golden;
      fits =
          given.expected.empty() || Compatible(golden.shape(), subject.module().entry->root->shape);
    });
    return fits;
  });
  return std::move(fitting.empty() ? all : fitting);
}

void Bisect(Job& job, const Subject& subject, const Request& request) {
  const std::string& folder = request.bisected;
  RequireFolder(folder);
  JobResult& result = job.result();
  const std::vector<DumpedStage> stages = DumpedStages(folder, result.file, subject.module().name);
  if (std::ranges::all_of(stages, &std::string::empty, &DumpedStage::pass)) {
    BadInput({},
             "{} has no dumps of the passes on {}; add --xla_dump_hlo_pass_re=.* and "
             "--xla_dump_hlo_as_text to XLA_FLAGS",
             folder, subject.module().name);
  }
  std::optional<Subject> first;
  if (subject.module().config.device_count() > 1) {  // it may be from after the partitioner
    first.emplace(job, stages[0].path, request.inputs);
    if (!IsPartitionedFrom(subject.as_written(), first->as_written())) first.reset();
  }
  const Subject& whole = first ? *first : subject;
  Request bisection = request;
  std::vector<std::string>& expected = bisection.inputs.given.expected;
  if (expected.empty() && HasRecordedResult(whole.recording(), request.inputs))
    expected = {std::string(kRecorded)};
  RequireOutputsExist(request.compare, whole.module());
  Inputs inputs(job, whole, bisection.inputs);
  inputs.ForEachIteration(/*compares=*/true, [&](const Iteration& iteration) {
    result.output.clear();
    Bisector(job, whole, bisection, iteration).Run(stages);
  });
  if (result.status != ExitStatus::kOk) {
    result.finding = result.output;
    result.verdict = Verdict::kDifferent;
  } else if (inputs.are_generated()) {
    job.Say(
        "note: the inputs were generated, and a fault may need others; give them with --input, or "
        "dump with --xla_dump_hlo_snapshots");
  }
}

}  // namespace hlorun
