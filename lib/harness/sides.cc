#include "harness/sides.h"

#include "harness/regrouping.h"
#include "support/progress.h"
#include "support/stopwatch.h"

namespace hlorun {

CompiledSide::CompiledSide(std::string name, Experiment experiment, const Subject& subject,
                           const Subject& whole, bool hides_constants)
    : Side(std::move(name)),
      experiment_(std::move(experiment)),
      module_(subject.module()),
      result_shape_(whole.module().entry->root->shape),
      hides_constants_(hides_constants) {
  if (&subject == &whole) return;
  if (IsPartitionedFrom(subject.as_written(), whole.as_written())) {
    partitioning_.emplace(subject.as_written(), whole.as_written(), experiment_.options);
  } else {
    RequireSameArrays(whole.module(), module_);
  }
}

const Program& CompiledSide::Compiled() {
  if (program_) return *program_;
  std::unique_ptr<Module> module = (partitioning_ ? partitioning_->stacked() : module_).Clone();
  if (hides_constants_) constants_ = TurnConstantsIntoParameters(*module);
  return *(program_ = Compile(std::move(module), device(), experiment_.options));
}

Run& CompiledSide::Loaded() {
  if (!run_) run_ = Compiled().NewRun(device());
  return *run_;
}

DeviceBuffers CompiledSide::Upload(const Arguments& arguments) {
  hlorun::Run& run = Loaded();
  return run.Upload(Join(
      partitioning_ ? partitioning_->Cut(arguments) : Regrouped(arguments, module_), constants_));
}

Outcome CompiledSide::Run(const Iteration& iteration) {
  const Progress::Task task("running {}", name());
  DeviceBuffers arguments = Upload(iteration.arguments);
  run_->CopyDonated(arguments);
  HostState host = iteration.experiment.host;
  Stopwatch stopwatch;
  const DeviceBuffers results = run_->Execute(std::move(arguments), host);
  const double milliseconds = stopwatch.Lap("running");
  return {.value = Regrouped(run_->Download(results), result_shape_),
          .outfeed = std::move(host.outfeed),
          .partitioning = partitioning_ ? &*partitioning_ : nullptr,
          .run_ms = milliseconds};
}

Comparison Compare(Judge& judge, Outcome& actual, const Outcome& expected) {
  if (actual.partitioning == nullptr)
    return judge.Compare(actual.value, expected.value, expected.digits);
  const Partitioning::Joined joined =
      std::exchange(actual.partitioning, nullptr)->Join(actual.value, expected.value);
  Comparison comparison = judge.Compare(actual.value = joined.value, expected.value);
  if (!comparison.mismatch.empty()) comparison.mismatch += joined.devices;
  comparison.mismatch += joined.gaps;
  comparison.note = joined.note;
  return comparison;
}

}  // namespace hlorun
