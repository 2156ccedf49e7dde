#include "commands/lineup.h"

#include "request.h"

namespace hlorun {
namespace {

// Another module needs no other backend to be a second opinion.
Experiment ReferenceExperiment(const Experiment& own, const CompareOptions& options) {
  Experiment reference = options.reference ? own.AsReference(*options.reference) : own;
  if (options.reference && options.optimizes_reference)
    reference.options.passes = Join(reference.options.passes, DefaultPasses(reference.backend));
  return reference;
}

void WarnIfSidesAreAlike(const Job& job, const CompareOptions& options) {
  const Experiment& own = job.experiment();
  if (own.backend != options.reference || !options.reference_module.empty()) return;
  if ((!options.optimizes_reference || own.backend.is_plugin()) && own.options.passes.empty())
    job.Warn("both sides are the same backend with no passes");
  if (options.optimizes_reference && own.options.passes == DefaultPasses(own.backend))
    job.Warn("both sides are the same backend with the same passes");
}

}  // namespace

Lineup::Lineup(Job& job, const Subject& given, const Request& request,
               std::shared_ptr<Devices> devices)
    : whole_(&given) {
  const CompareOptions& compare = request.compare;
  const Subject *own = &given, *reference = &given;
  if (!compare.reference_module.empty()) {
    reference = &reference_module_.emplace(job, compare.reference_module, request.inputs);
    if (IsPartitionedFrom(given.as_written(), reference->as_written())) {
      whole_ = reference;
    } else if (IsPartitionedFrom(reference->as_written(), given.as_written())) {
      std::swap(own, reference);
    }
  }
  RequireOutputsExist(compare, whole_->module());
  Experiment experiment = job.experiment();
  experiment.devices = std::move(devices);
  own_ = std::make_unique<CompiledSide>(fmt::format("on {}", Name(experiment.backend)), experiment,
                                        *own, *whole_, request.run.hides_constants);

  if (const std::vector<std::string>& texts = request.inputs.given.expected; !texts.empty()) {
    others_.push_back(std::make_unique<StoredSide>(texts[0] == kRecorded ? "the recorded result"
                                                                         : "the expected value"));
  }
  if (!compare.has_reference()) return;
  const Experiment plain = ReferenceExperiment(job.experiment(), compare);
  others_.insert(
      own_->is_partitioned() ? others_.begin() : others_.end(),
      std::make_unique<CompiledSide>(
          reference_module_ ? compare.reference_module : std::string(Name(plain.backend)), plain,
          *reference, *whole_));
  WarnIfSidesAreAlike(job, compare);
}

std::vector<CompiledSide*> Lineup::Compiled() {
  std::vector<CompiledSide*> sides = {own_.get()};
  for (const std::unique_ptr<Side>& other : others_) {
    if (auto* compiled = dynamic_cast<CompiledSide*>(other.get())) sides.push_back(compiled);
  }
  return sides;
}

}  // namespace hlorun
