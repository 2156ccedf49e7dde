#include "commands/emit.h"

#include "harness/reports/graph.h"
#include "ir/printing/module_printer.h"
#include "ir/verifier.h"
#include "sharding/spread.h"
#include "support/file.h"

namespace hlorun {

void Emit(Job& job, Module& module, const Request& request) {
  const Stage stage = request.emit.value();
  const Experiment& experiment = job.experiment();
  const bool is_graph = stage == Stage::kHlo || stage == Stage::kDot || IsInterchange(stage),
             has_passes = !experiment.options.passes.empty();
  // Any module that can be read can be printed as it is.
  if (stage != Stage::kHlo || has_passes) RequireUnderstood(module);
  FillElidedConstants(job, module, request.inputs);
  if (!is_graph || (has_passes && HasRegions(module))) {
    SettleDeviceCount(module, request.inputs.device_count);
    Spread(module, experiment.options);
  }
  job.RequireFilesUnchanged();
  if (request.run.hides_constants) TurnConstantsIntoParameters(module);
  if (is_graph) Optimize(module, experiment.backend, experiment.options);
  const std::string text = stage == Stage::kHlo   ? ToString(module)
                           : IsInterchange(stage) ? Written(module, stage, experiment.options)
                           : is_graph ? DotOf(module)
                                      : Emit(module, experiment.backend, stage, experiment.options);
  if (request.run.output.empty()) {
    job.result().output = text;
  } else {
    WriteFile(request.run.output, text);
  }
}

}  // namespace hlorun
