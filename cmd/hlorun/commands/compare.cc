#include "commands/compare.h"

#include "harness/triage/explanation.h"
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
  judge_.emplace(options_.tolerance, job_.experiment(), job_.module(), job_.arguments());
}

void Comparer::WithGolden(const Literal& value, bool is_last) {
  const std::vector<std::string>& texts = job_.options().given.expected;
  if (texts.empty()) return;
  Report(judge_.value().Compare(value, job_.golden()), value, job_.golden(),
         texts[0] == kRecorded ? "the recorded result" : "the expected value", is_last);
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
  if (other_ && !comparison.mismatch.empty()) {
    // The other module may be the noisier one.
    const Arguments arguments = Regrouped(job_.arguments(), *other_);
    Comparison second =
        Judge(options_.tolerance, plain, *other_, arguments).Compare(value, expected);
    if (second.mismatch.empty()) comparison = std::move(second);
  }
  Report(comparison, value, expected, name, is_last);
  if (!outfeed.empty() || !plain.host.outfeed.empty()) {
    const Literal own = Literal::Tuple(outfeed), others = Literal::Tuple(plain.host.outfeed);
    Report(judge_.value().Compare(own, others, Judge::Subject::kOutfeed), own, others,
           name + " on the outfeed", is_last);
  }
  if (is_last && !other_) WarnIfSidesAreAlike();
  return expected;
}

std::pair<Literal, Literal> Comparer::WithPartitioned(const Literal& stacked, bool is_last) {
  const Literal expected = ReferenceExperiment().Run(job_.module(), job_.arguments());
  const auto [joined, devices, remarks] = partitioning_.value().Join(stacked, expected);
  Comparison comparison = judge_.value().Compare(joined, expected);
  if (!comparison.mismatch.empty()) comparison.mismatch += devices;
  if (is_last) comparison.remarks = Join(comparison.remarks, remarks);
  Report(comparison, joined, expected, options_.reference_module, is_last);
  return {joined, expected};
}

void Comparer::Report(const Comparison& comparison, const Literal& actual, const Literal& expected,
                      std::string_view other, bool is_last) {
  const Module& module = job_.module();
  const std::string_view backend = Name(job_.experiment().backend);
  job_.RequireFilesUnchanged();
  const bool agrees = comparison.mismatch.empty();
  if (!agrees || is_last)
    job_.Say(fmt::format("{} {} {}", backend, agrees ? "agrees with" : "differs from", other));
  job_.result().messages += comparison.mismatch;
  for (const std::string& remark : comparison.remarks) job_.Say(remark);
  if (agrees) return;
  job_.result().status = ExitStatus::kMismatch;
  if (mismatch_) return;
  mismatch_.emplace(actual, expected);
  if (options_.explains && Compatible(actual.shape(), module.entry->root->shape) &&
      Compatible(actual.shape(), expected.shape()))
    job_.result().messages +=
        Explain(job_.experiment(), module, job_.arguments(), options_.tolerance, actual, expected);
}

void Comparer::WarnIfSidesAreAlike() const {
  const Experiment& own = job_.experiment();
  if (own.backend != options_.reference) return;
  if (!options_.optimizes_reference && own.options.passes.empty())
    job_.Say("warning: both sides are the same backend with no passes");
  if (options_.optimizes_reference && own.options.passes == DefaultPasses(own.backend))
    job_.Say("warning: both sides are the same backend with the same passes");
}

}  // namespace hlorun
