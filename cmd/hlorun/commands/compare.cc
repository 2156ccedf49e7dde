#include "commands/compare.h"

#include "harness/compare/comparison.h"
#include "harness/triage/explanation.h"

namespace hlorun {

void Comparer::WithGolden(const Literal& value, bool is_last) {
  const std::vector<std::string>& texts = job_.options().given.expected;
  if (texts.empty()) return;
  Judge(value, job_.golden(), texts[0] == kRecorded ? "the recorded result" : "the expected value",
        is_last);
}

std::optional<Literal> Comparer::WithReference(const Literal& value,
                                               const std::vector<Literal>& outfeed, bool is_last) {
  if (!options_.reference) return std::nullopt;
  Experiment plain = job_.experiment().AsReference(*options_.reference);
  if (!reference_) {
    if (options_.optimizes_reference)
      plain.options.passes = Join(plain.options.passes, DefaultPasses(plain.backend));
    reference_ = Compile(job_.module().Clone(), plain.device(), plain.options);
    reference_run_ = reference_->NewRun(plain.device());
  }
  reference_run_->Upload(job_.arguments());
  Literal expected = reference_run_->Download(reference_run_->Execute(plain.host));
  Judge(value, expected, Name(plain.backend), is_last);
  if (!outfeed.empty() || !plain.host.outfeed.empty()) {
    Judge(Literal::Tuple(outfeed), Literal::Tuple(plain.host.outfeed),
          fmt::format("{} on the outfeed", Name(plain.backend)), is_last);
  }
  if (is_last) WarnIfSidesAreAlike();
  return expected;
}

void Comparer::Judge(const Literal& actual, const Literal& expected, std::string_view other,
                     bool is_last) {
  const Module& module = job_.module();
  const std::string_view backend = Name(job_.experiment().backend);
  const Comparison comparison = Compare(actual, expected, Tolerance(options_.tolerance, module));
  job_.RequireFilesUnchanged();
  if (comparison.mismatch.empty()) {
    if (is_last) job_.Say(fmt::format("{} agrees with {}", backend, other));
    if (!comparison.caveat.empty()) job_.Say("warning: " + comparison.caveat);
    return;
  }
  job_.Say(fmt::format("{} differs from {}", backend, other));
  job_.result().messages += comparison.mismatch;
  job_.result().status = ExitStatus::kMismatch;
  if (mismatch_) return;
  mismatch_.emplace(actual, expected);
  if (options_.explains && Compatible(actual.shape(), module.entry->root->shape) &&
      Compatible(actual.shape(), expected.shape()))
    job_.result().messages +=
        Explain(job_.experiment(), module, job_.arguments(), actual, expected);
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
