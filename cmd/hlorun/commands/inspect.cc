#include "commands/inspect.h"

#include "harness/triage/inspection.h"
#include "harness/triage/nan_origin.h"
#include "support/progress.h"

namespace hlorun {

void Inspect(Job& job, Inputs inputs, const InspectOptions& options, bool abridges) {
  const Module& module = inputs.module();
  job.RequireRoom(Footprint::OfInterpreting(module));
  JobResult& result = job.result();
  const Progress::Task task("interpreting");
  std::string harmless;
  inputs.ForEachIteration(/*compares=*/options.finds_nan, [&](const Iteration& iteration) {
    if (options.names) {
      result.output += ValuesMatching(*options.names, iteration.experiment, module,
                                      iteration.arguments, abridges);
    }
    if (!options.finds_nan) return;
    const NanFinding found = FindNan(iteration.experiment, module, iteration.arguments);
    result.finding = found.reaching_output;
    if (!result.finding.empty()) result.status = ExitStatus::kMismatch;
    if (harmless.empty()) harmless = found.first_made;
  });
  if (options.names && result.output.empty()) job.Warn("no instruction that ran has such a name");
  if (options.finds_nan && !result.finding.empty()) {
    result.output += result.finding;
  } else if (options.finds_nan) {
    result.output += harmless.empty() ? "no instruction makes a NaN or an infinity\n"
                                      : "no NaN or infinity that is made reaches an output\n";
    if (!harmless.empty()) job.Say("note: one that goes nowhere is made by " + harmless);
  }
}

}  // namespace hlorun
