#include "commands/emit.h"

#include "harness/reports/graph.h"
#include "ir/printing/module_printer.h"
#include "sharding/spread.h"
#include "support/file.h"

namespace hlorun {
namespace {

std::string TextOf(Module& module, Stage stage, const Experiment& experiment) {
  if (stage != Stage::kHlo && stage != Stage::kDot)
    return EmitCode(module, experiment.backend, stage, experiment.options);
  Optimize(module, experiment.backend, experiment.options);
  return stage == Stage::kHlo ? ToString(module) : DotOf(module);
}

}  // namespace

void Emit(Job& job, Stage stage, const RunOptions& options) {
  // Passes would move work across the markers of a region, so its devices are settled first.
  const bool optimizes_regions =
      !job.experiment().options.passes.empty() && HasRegions(job.module());
  if ((stage == Stage::kHlo || stage == Stage::kDot) && !optimizes_regions) {
    job.PrepareForPasses(/*needs_meaning=*/stage != Stage::kHlo ||
                         !job.experiment().options.passes.empty());
  } else {
    job.PrepareModule();
  }
  job.RequireFilesUnchanged();
  if (options.hides_constants) TurnConstantsIntoParameters(job.module());
  const std::string text = TextOf(job.module(), stage, job.experiment());
  if (options.output.empty()) {
    job.result().output = text;
  } else {
    WriteFile(options.output, text);
  }
}

}  // namespace hlorun
