#include "commands/compare.h"

#include "harness/triage/explanation.h"
#include "harness/triage/other_arithmetic.h"
#include "harness/triage/parting.h"
#include "harness/twins.h"
#include "support/progress.h"

namespace hlorun {

void RequireOutputsExist(const CompareOptions& options, const Module& module) {
  const int64_t count = module.entry->root->shape.LeafCount();
  for (const int64_t output : options.tolerance.ignored_outputs) {
    if (output < 0 || output >= count)
      BadInput({}, "--ignore-outputs names output {}, but those of the module are 0 to {}", output,
               count - 1);
  }
}

void NoteVerdict(const Comparison& comparison, const Tolerance::Request& tolerance,
                 JobResult& result) {
  const Verdict verdict = !comparison.mismatch.empty() ? Verdict::kDifferent
                          : comparison.is_identical    ? Verdict::kIdentical
                          : tolerance.is_measured()    ? Verdict::kRounding
                                                       : Verdict::kWithinBounds;
  result.verdict = std::max(result.verdict, verdict);
  result.margin = std::max(result.margin.value_or(0), comparison.margin);
  result.sensitivity = std::max(result.sensitivity, comparison.sensitivity);
}

Comparer::Comparer(Job& job, const CompareOptions& options) : job_(job), options_(options) {
  if (!options.reference_module.empty()) TakeOther(job.ReadOther(options.reference_module));
  RequireOutputsExist(options, job.module());
}

void Comparer::TakeOther(std::unique_ptr<Module> other) {
  const CallRegistry& calls = *job_.experiment().options.calls;
  if (IsPartitionedFrom(job_.unspread(), *other)) {
    partitioning_.emplace(job_.unspread(), *other, calls);
    job_.TakeModule(std::move(other));
  } else if (IsPartitionedFrom(*other, job_.unspread())) {
    partitioning_.emplace(*other, job_.unspread(), calls);
  } else {
    other_ = job_.AsTwin(std::move(other));
  }
  if (partitioning_ && std::exchange(options_.explains, false)) {
    job_.Say(
        "note: --explain looks into one module; --bisect finds which of XLA's passes sets two "
        "apart");
  }
}

void Comparer::StartIteration() {
  if (judge_) return judge_->Restart();
  options_.tolerance.allows_tf32 |= job_.golden_details().is_from_gpu;
  if (has_anything_to_compare())
    judge_.emplace(options_.tolerance, job_.experiment(), job_.module(), job_.arguments());
}

void Comparer::WithGolden(const Literal& value, bool is_last) {
  const std::vector<std::string>& texts = job_.options().given.expected;
  if (texts.empty()) return;
  const std::vector<WrittenDigits>& digits = job_.golden_details().digits;
  Comparison comparison = judge_.value().Compare(value, job_.golden(), digits);
  if (!comparison.failed.empty() && options_.tolerance.is_measured()) {
    comparison.mismatch +=
        HintAtOtherArithmetic(options_.tolerance, job_.experiment(), job_.module(),
                              job_.arguments(), value, job_.golden(), digits);
  }
  Report(comparison, texts[0] == kRecorded ? "the recorded result" : "the expected value", is_last);
  LookInto(comparison, value, job_.golden(), false);
}

// Another module needs no other backend to be a second opinion.
Experiment Comparer::ReferenceExperiment() const {
  if (!options_.reference) return job_.experiment();
  Experiment plain = job_.experiment().AsReference(*options_.reference);
  if (options_.optimizes_reference)
    plain.options.passes = Join(plain.options.passes, DefaultPasses(plain.backend));
  return plain;
}

std::optional<Literal> Comparer::WithReference(const Literal& value,
                                               const std::vector<Literal>& outfeed, bool is_last) {
  if (!options_.has_reference()) return std::nullopt;
  Experiment plain = ReferenceExperiment();
  Literal expected;
  {
    const Progress::Task task("running the reference");
    if (!reference_) {
      reference_ =
          Compile((other_ ? *other_ : job_.module()).Clone(), plain.device(), plain.options);
      reference_run_ = reference_->NewRun(plain.device());
    }
    reference_run_->Upload(other_ ? Regrouped(job_.arguments(), *other_) : job_.arguments());
    expected =
        Regrouped(reference_run_->Download(reference_run_->Execute(plain.host)), value.shape());
  }
  const std::string name = other_ ? options_.reference_module : std::string(Name(plain.backend));
  Comparison comparison = judge_.value().Compare(value, expected);
  if (other_) AllowForOthersNoise(value, expected, comparison);
  Report(comparison, name, is_last);
  LookInto(comparison, value, expected, other_ != nullptr);
  if (!outfeed.empty() || !plain.host.outfeed.empty()) {
    Report(
        judge_.value().CompareOutfeeds(Literal::Tuple(outfeed), Literal::Tuple(plain.host.outfeed)),
        name + " on the outfeed", is_last);
  }
  if (is_last && !other_) WarnIfSidesAreAlike();
  return expected;
}

// Another order of the same sums may be a few times as noisy. A narrower type is thousands of
// times.
void Comparer::AllowForOthersNoise(const Literal& value, const Literal& expected,
                                   Comparison& comparison) {
  constexpr double kMostNoisier = 4;
  if (comparison.failed.empty() || !options_.tolerance.is_measured()) return;
  const Arguments arguments = Regrouped(job_.arguments(), *other_);
  const Experiment plain = ReferenceExperiment();
  Comparison second = Judge(options_.tolerance, plain, *other_, arguments).Compare(value, expected);
  if (!second.mismatch.empty()) return;
  const std::string text = fmt::format("this is within the noise of {}", options_.reference_module);
  if (comparison.margin > kMostNoisier) {
    comparison.mismatch +=
        text + ", which is far less precise; given first, its noise would decide\n";
    return;
  }
  second.warnings.push_back(text + ", but not within the module's own");
  comparison = std::move(second);
}

std::pair<Literal, Literal> Comparer::WithPartitioned(const Literal& stacked, bool is_last) {
  const Literal expected = ReferenceExperiment().Run(job_.module(), job_.arguments());
  const Partitioning::Outcome outcome = partitioning_.value().Join(stacked, expected);
  Comparison comparison = judge_.value().Compare(outcome.joined, expected);
  if (!comparison.mismatch.empty()) comparison.mismatch += outcome.devices;
  comparison.mismatch += outcome.gaps;
  Report(comparison, options_.reference_module, is_last);
  for (const std::string& remark : outcome.remarks) job_.Say(remark);
  if (!comparison.mismatch.empty() && !mismatch_) mismatch_.emplace(outcome.joined, expected);
  return {outcome.joined, expected};
}

void Comparer::Report(const Comparison& comparison, std::string_view other, bool is_last) {
  job_.RequireFilesUnchanged();
  JobResult& result = job_.result();
  NoteVerdict(comparison, options_.tolerance, result);
  const std::string_view backend = Name(job_.experiment().backend);
  const auto loosest = loosest_.try_emplace(std::string(other), comparison).first;
  if (loosest->second.is_identical || comparison.margin > loosest->second.margin)
    loosest->second = comparison;
  if (!comparison.mismatch.empty()) {
    result.status = ExitStatus::kMismatch;
    job_.Say(fmt::format("{} differs from {}", backend, other));
    result.messages += comparison.mismatch;
    if (const std::string line = job_.GeneratedInputs(); !line.empty()) job_.Say(line);
  } else if (is_last) {
    job_.Say(fmt::format("{} agrees with {}", backend, other));
    if (!options_.tolerance.is_exact) result.messages += "  " + loosest->second.tightness + "\n";
  }
  for (const std::string& warning : comparison.warnings) job_.Warn(warning);
}

// For the first mismatch in values.
void Comparer::LookInto(const Comparison& comparison, const Literal& actual,
                        const Literal& expected, bool is_of_other_module) {
  if (comparison.failed.empty() || mismatch_) return;
  mismatch_.emplace(actual, expected);
  const Experiment& experiment = job_.experiment();
  const Module& module = job_.module();
  const Arguments& arguments = job_.arguments();
  std::string& messages = job_.result().messages;
  if (!options_.explains || partitioning_ || !Compatible(actual.shape(), module.entry->root->shape))
    return;
  const std::string parting = is_of_other_module ? WhereModulesPart(experiment, module, *other_,
                                                                    arguments, comparison.failed)
                                                 : "";
  messages += parting.empty()
                  ? Explain(experiment, module, arguments, options_.tolerance, actual, expected)
                  : parting;
}

void Comparer::WarnIfSidesAreAlike() const {
  const Experiment& own = job_.experiment();
  if (own.backend != options_.reference) return;
  if (!options_.optimizes_reference && own.options.passes.empty())
    job_.Warn("both sides are the same backend with no passes");
  if (options_.optimizes_reference && own.options.passes == DefaultPasses(own.backend))
    job_.Warn("both sides are the same backend with the same passes");
}

}  // namespace hlorun
