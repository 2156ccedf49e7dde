#include "commands/compare.h"

#include "harness/regrouping.h"
#include "harness/triage/explanation.h"
#include "harness/triage/other_arithmetic.h"
#include "harness/triage/parting.h"

namespace hlorun {
namespace {

CompareOptions ForGolden(CompareOptions options, const LiteralDetails& golden) {
  options.tolerance.allows_tf32 |= golden.is_from_gpu;
  return options;
}

}  // namespace

void RequireOutputsExist(const CompareOptions& options, const Module& module) {
  const int64_t count = module.entry->root->shape.LeafCount();
  for (const int64_t output : options.tolerance.ignored_outputs) {
    if (output < 0 || output >= count)
      BadInput({}, "--ignore-outputs names output {}, but those of the module are 0 to {}", output,
               count - 1);
  }
}

Comparer::Comparer(Job& job, const Inputs& inputs, CompareOptions options)
    : job_(job),
      inputs_(inputs),
      module_(inputs.module()),
      iteration_(inputs.current()),
      options_(ForGolden(std::move(options), iteration_.golden_details)),
      judge_(options_.tolerance, iteration_.experiment, module_, iteration_.arguments) {}

void Comparer::Compare(Outcome& actual, const Side& other, const Outcome& expected) {
  const Module* other_module = other.module() != &module_ ? other.module() : nullptr;
  Comparison comparison = hlorun::Compare(judge_, actual, expected);
  if (!comparison.failed.empty() && options_.tolerance.is_measured()) {
    if (other_module != nullptr) {
      AllowForOthersNoise(actual.value, other, expected.value, comparison);
    } else if (other.experiment() == nullptr || other.experiment()->backend.is_plugin() ||
               iteration_.experiment.backend.is_plugin()) {
      comparison.mismatch += HintAtOtherArithmetic(options_.tolerance, iteration_.experiment,
                                                   module_, iteration_.arguments, actual.value,
                                                   expected.value, expected.digits);
    }
  }
  Report(comparison, other.name());
  if (!comparison.failed.empty() && !mismatch_) {
    mismatch_.emplace(actual.value, expected.value);
    job_.result().messages += Cause(comparison, actual.value, expected.value, other);
  }
  if (actual.outfeed && expected.outfeed && !Join(*actual.outfeed, *expected.outfeed).empty()) {
    Report(
        judge_.CompareOutfeeds(Literal::Tuple(*actual.outfeed), Literal::Tuple(*expected.outfeed)),
        other.name() + " on the outfeed");
  }
}

// Another order of the same sums may be a few times as noisy. A narrower type is thousands of
// times.
void Comparer::AllowForOthersNoise(const Literal& actual, const Side& other,
                                   const Literal& expected, Comparison& comparison) const {
  constexpr double kMostNoisier = 4;
  const Arguments arguments = Regrouped(iteration_.arguments, *other.module());
  Comparison second = Judge(options_.tolerance, iteration_.experiment, *other.module(), arguments)
                          .Compare(actual, expected);
  if (!second.mismatch.empty()) return;
  const std::string text = fmt::format("this is within the noise of {}", other.name());
  if (comparison.margin > kMostNoisier) {
    comparison.mismatch +=
        text + ", which is far less precise; given first, its noise would decide\n";
    return;
  }
  second.warnings.push_back(text + ", but not within the module's own");
  comparison = std::move(second);
}

void Comparer::Report(const Comparison& comparison, const std::string& other) {
  job_.RequireFilesUnchanged();
  JobResult& result = job_.result();
  NoteVerdict(comparison, options_.tolerance, result);
  const std::string_view backend = Name(job_.experiment().backend);
  Comparison& loosest = loosest_.try_emplace(other, comparison).first->second;
  if (loosest.is_identical || comparison.margin > loosest.margin) loosest = comparison;
  if (!comparison.mismatch.empty()) {
    result.status = ExitStatus::kMismatch;
    job_.Say(fmt::format("{} differs from {}", backend, other));
    result.messages += comparison.mismatch;
    if (const std::string line = inputs_.GeneratedOnes(); !line.empty()) job_.Say(line);
  } else if (iteration_.is_last) {
    job_.Say(fmt::format("{} agrees with {}", backend, other));
    if (!options_.tolerance.is_exact) result.messages += "  " + loosest.tightness + "\n";
  }
  for (const std::string& warning : comparison.warnings) job_.Warn(warning);
  if (!comparison.note.empty()) job_.Say("note: " + comparison.note);
}

std::string Comparer::Cause(const Comparison& comparison, const Literal& actual,
                            const Literal& expected, const Side& other) const {
  if (!options_.explains || !Compatible(actual.shape(), module_.entry->root->shape)) return "";
  const Experiment& experiment = iteration_.experiment;
  std::string cause;
  if (other.module() != nullptr && other.module() != &module_) {
    cause = WhereModulesPart(experiment, module_, *other.module(), iteration_.arguments,
                             comparison.failed);
  } else if (const Experiment* theirs = other.experiment();
             theirs != nullptr && theirs->backend.is_plugin() && !experiment.backend.is_plugin()) {
    // It is the likelier one, once the interpreter has taken our side.
    const Experiment plugin = experiment.AsReference(theirs->backend);
    if (Judge(options_.tolerance, experiment, module_, iteration_.arguments)
            .Agree(
                actual,
                experiment.AsReference(Backend::kInterpreter).Run(module_, iteration_.arguments)))
      cause = Explain(plugin, module_, iteration_.arguments, options_.tolerance, expected, actual);
  }
  if (cause.empty())
    cause =
        Explain(experiment, module_, iteration_.arguments, options_.tolerance, actual, expected);
  return cause;
}

}  // namespace hlorun
