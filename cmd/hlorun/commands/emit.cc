#include "commands/emit.h"

#include "harness/reports/graph.h"
#include "ir/printing/module_printer.h"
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

void Emit(Job& job, Stage stage, const std::string& path) {
  if (stage == Stage::kHlo || stage == Stage::kDot) {
    job.PrepareForPasses(/*needs_meaning=*/stage != Stage::kHlo ||
                         !job.experiment().options.passes.empty());
  } else {
    job.PrepareModule();
  }
  job.RequireFilesUnchanged();
  const std::string text = TextOf(job.module(), stage, job.experiment());
  path.empty() ? void(job.result().output = text) : WriteFile(path, text);
}

}  // namespace hlorun
