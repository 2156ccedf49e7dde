#include "commands/bisect.h"

#include <fmt/format.h>

#include <filesystem>

#include "formats/dump_folder.h"
#include "harness/suite/reduced_case.h"
#include "harness/triage/divergence.h"
#include "harness/twins.h"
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
  Bisector(Job& job, const CompareOptions& compare, const ReducedCase& reduced)
      : job_(job), output_(job.result().output), compare_(compare), reduced_(reduced) {}

  void Run(const std::vector<DumpedStage>& stages) {
    Progress progress;
    bool is_found = false;
    for (size_t i = 0; i < stages.size() && !is_found; ++i) {
      progress.Show(fmt::format("stage {} of {}: {}", i + 1, stages.size(), stages[i].pass));
      is_found = Changes(stages[i]);
    }
    if (!is_found) {
      if (agreeing_ < 2) Unsupported({}, "too few stages can be run:\n{}", skipped_);
      output_ += fmt::format("{}: no pass changes the result, in {} stages\n", job_.module().name,
                             agreeing_);
      JudgeXlaResult();
    }
    if (!skipped_.empty())
      job_.Warn("these stages were skipped:\n" + skipped_.substr(0, skipped_.size() - 1));
  }

 private:
  bool Changes(const DumpedStage& stage) {
    std::unique_ptr<Module> module, unspread;
    Literal result;
    try {
      module = job_.ReadOther(stage.path);
      if (judge_ && IsPartitionedFrom(*module, *last_unspread_))
        return ChangesOnDevices(stage, *module);
      if (ChangesSignature(stage, *module)) return true;
      unspread = module->Clone();
      module = job_.AsTwin(std::move(module));
      const bool is_unchanged = last_good_ && SameComputation(*module->entry, *last_good_->entry);
      result = is_unchanged
                   ? first_result_
                   : Regrouped(job_.experiment().Run(*module, Regrouped(job_.arguments(), *module)),
                               job_.module().entry->root->shape);
    } catch (const Error& error) {
      if (error.status() == ExitStatus::kBug) throw;
      skipped_ += fmt::format("  {}: {}\n", NameOf(stage), error.cause());
      if (!stage.pass.empty()) unseen_passes_.push_back(stage.pass);
      return false;
    }
    if (!judge_) {
      first_ = module->Clone();
      first_arguments_ = Regrouped(job_.arguments(), *first_);
      first_result_ = result;
      judge_.emplace(compare_.tolerance, job_.experiment(), *first_, first_arguments_);
    }
    const Comparison comparison = judge_->Compare(result, first_result_);
    NoteVerdict(comparison, compare_.tolerance, job_.result());
    if (!comparison.mismatch.empty()) {
      Report(stage, *module, comparison);
      return true;
    }
    for (const std::string& warning : comparison.warnings) {
      if (agreeing_ == 0) job_.Warn(warning);
    }
    ++agreeing_;
    last_good_ = std::move(module);
    last_unspread_ = std::move(unspread);
    unseen_passes_.clear();
    return false;
  }

  // Only the partitioner may give a module other arrays, so until it has run, a module for several
  // devices that has others is merely one that cannot be compared.
  bool ChangesSignature(const DumpedStage& stage, const Module& module) {
    if (!judge_ || (module.config.device_count() > 1 && !last_partitioned_)) return false;
    try {
      RequireTwins(last_partitioned_ ? *last_partitioned_ : *last_unspread_, module);
      return false;
    } catch (const Error& error) {
      Name(stage, error.cause() + "\n");
      return true;
    }
  }

  // Past the partitioner. The last whole stage says how the arrays are cut.
  bool ChangesOnDevices(const DumpedStage& stage, const Module& module) {
    if (!last_partitioned_ || !SameComputation(*module.entry, *last_partitioned_->entry)) {
      const Partitioning partitioning(module, *last_unspread_, *job_.experiment().options.calls);
      const Partitioning::Outcome outcome = partitioning.Join(
          job_.experiment().Run(partitioning.stacked(), partitioning.Cut(job_.arguments())),
          first_result_);
      if (const std::string mismatch =
              outcome.gaps + judge_->Compare(outcome.joined, first_result_).mismatch;
          !mismatch.empty()) {
        Name(stage, mismatch + outcome.devices);
        if (last_partitioned_)
          output_ += "the instructions that differ:\n" + Differences(*last_partitioned_, module);
        return true;
      }
    }
    ++agreeing_;
    last_partitioned_ = module.Clone();
    unseen_passes_.clear();
    return false;
  }

  void Name(const DumpedStage& stage, const std::string& mismatch) {
    job_.result().status = ExitStatus::kMismatch;
    const bool is_named = !stage.pass.empty() && stage.pass != "pipeline-start";
    output_ +=
        fmt::format("{}: the result first changes after {}{}, in {}\n{}", job_.module().name,
                    is_named ? "the pass " + stage.pass : "a step that has no dump of its own",
                    unseen_passes_.empty() ? ""
                                           : fmt::format(" or one before it that was skipped ({})",
                                                         fmt::join(unseen_passes_, ", ")),
                    NameOf(stage), mismatch);
  }

  void Report(const DumpedStage& stage, const Module& module, const Comparison& comparison) {
    Name(stage, comparison.mismatch);
    if (!CallsOnDevices(module).empty()) return;  // the reducer does not see into those
    const Progress::Task task("reducing the two stages");
    const auto [before, after, arguments] =
        FindDivergence(job_.experiment(), *last_good_, module,
                       Regrouped(job_.arguments(), *last_good_), compare_.tolerance);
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
    if (reduced_.path.empty()) {
      if (before.size() + after.size() <= kMostPrinted)
        output_ += fmt::format("a reduced pair:\n\n{}\n{}\n", before, after);
      output_ += "--reduce=OUT.hlo writes the reduced pair as a test case, with its inputs\n";
      return;
    }
    const fs::path reference = reduced_.reference_path();
    WriteFile(reference, before);
    reduced_.Write({"--reference-module=" + reference.filename().string()}, arguments, after);
    output_ += fmt::format("the reduced pair is {} and {}\n", reference.string(), reduced_.path);
  }

  void JudgeXlaResult() {
    if (job_.options().given.expected.empty()) return;
    // XLA's passes may have made a sum noisier, so the last stage's noise counts too.
    const Arguments arguments = Regrouped(job_.arguments(), *last_good_);
    const LiteralDetails& details = job_.golden_details();
    Tolerance::Request tolerance = compare_.tolerance;
    tolerance.allows_tf32 |= details.is_from_gpu;
    const auto compare = [&](const Module& module, const Arguments& given) {
      return Judge(tolerance, job_.experiment(), module, given)
          .Compare(first_result_, job_.golden(), details.digits);
    };
    Comparison comparison = compare(*first_, first_arguments_);
    if (!comparison.mismatch.empty() && compare(*last_good_, arguments).mismatch.empty())
      comparison = {};
    if (comparison.mismatch.empty())
      return void(output_ += "the expected result agrees with them\n");
    job_.result().status = ExitStatus::kMismatch;
    output_ += fmt::format(
        "the expected result differs from them all, so the fault is in XLA's code generation{}\n{}",
        unseen_passes_.empty() ? "" : ", or in a last pass that was skipped", comparison.mismatch);
  }

  Job& job_;
  std::string& output_;
  const CompareOptions& compare_;
  const ReducedCase& reduced_;
  // Of the first stage that runs. The job's own module may be a snapshot's, which is optimized.
  std::unique_ptr<Module> first_;
  Arguments first_arguments_;
  Literal first_result_;
  std::optional<Judge> judge_;
  std::unique_ptr<Module> last_good_, last_unspread_, last_partitioned_;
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
    RunJob(InputFile(path), inputs, {Backend::kInterpreter}, [&](Job& job) {
      job.LoadInputs(0);
      fits = given.expected.empty() ||
             Compatible(job.golden().shape(), job.module().entry->root->shape);
    });
    return fits;
  });
  return std::move(fitting.empty() ? all : fitting);
}

void Bisect(Job& job, const std::string& folder, const CompareOptions& compare,
            const std::string& path) {
  RequireFolder(folder);
  const std::vector<DumpedStage> stages =
      DumpedStages(folder, job.result().file, job.module().name);
  if (std::ranges::all_of(stages, &std::string::empty, &DumpedStage::pass)) {
    BadInput({},
             "{} has no dumps of the passes on {}; add --xla_dump_hlo_pass_re=.* and "
             "--xla_dump_hlo_as_text to XLA_FLAGS",
             folder, job.module().name);
  }
  job.PrepareModule();
  if (job.module().config.device_count() > 1) {  // it may be from after the partitioner
    std::unique_ptr<Module> first = job.ReadOther(stages[0].path);
    if (IsPartitionedFrom(job.unspread(), *first)) job.TakeModule(std::move(first));
  }
  RequireOutputsExist(compare, job.module());
  if (job.options().given.expected.empty() && job.has_recorded_result()) job.ExpectRecordedResult();
  job.LoadInputs(0);
  job.SayRemarksOnInputs();
  JobResult& result = job.result();
  const int64_t iterations = job.IterationCount(/*compares=*/true);
  for (int64_t i = 0; i < iterations && result.status == ExitStatus::kOk; ++i) {
    if (i > 0) job.LoadInputs(i);
    result.output.clear();
    Bisector(job, compare, {path, folder}).Run(stages);
    if (result.status != ExitStatus::kOk && iterations > 1) job.SayWhichIterationFailed(i);
  }
  if (result.status != ExitStatus::kOk) {
    result.finding = result.output;
    result.verdict = Verdict::kDifferent;
  }
  if (job.result().status == ExitStatus::kOk && job.generates_inputs())
    job.Say(
        "note: the inputs were generated, and a fault may need others; give them with --input, or "
        "dump with --xla_dump_hlo_snapshots");
  job.RequireFilesUnchanged();
}

}  // namespace hlorun
