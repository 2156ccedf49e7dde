#include "commands/inspect.h"

#include "harness/triage/inspection.h"
#include "harness/triage/nan_origin.h"
#include "support/progress.h"

namespace hlorun {

void Inspect(Job& job, const InspectOptions& options, bool abridges) {
  job.PrepareModule();
  job.RequireRoom(Footprint::OfInterpreting(job.module()));
  job.LoadInputs(0);
  job.SayRemarksOnInputs();
  JobResult& result = job.result();
  const Progress::Task task("interpreting");
  std::string harmless;
  const int64_t iterations = job.IterationCount(/*compares=*/options.finds_nan);
  for (int64_t i = 0; i < iterations && result.finding.empty(); ++i) {
    if (i > 0) job.LoadInputs(i);
    if (options.names) {
      result.output +=
          ValuesMatching(*options.names, job.experiment(), job.module(), job.arguments(), abridges);
    }
    if (options.finds_nan) {
      const NanFinding found = FindNan(job.experiment(), job.module(), job.arguments());
      result.finding = found.reaching_output;
      if (harmless.empty()) harmless = found.first_made;
    }
    if (!result.finding.empty() && iterations > 1) job.SayWhichIterationFailed(i);
  }
  if (options.names && result.output.empty()) job.Warn("no instruction that ran has such a name");
  if (!result.finding.empty()) result.status = ExitStatus::kMismatch;
  if (options.finds_nan && !result.finding.empty()) {
    result.output += result.finding;
  } else if (options.finds_nan) {
    result.output += harmless.empty() ? "no instruction makes a NaN or an infinity\n"
                                      : "no NaN or infinity that is made reaches an output\n";
    if (!harmless.empty()) job.Say("note: one that goes nowhere is made by " + harmless);
  }
  job.RequireFilesUnchanged();
}

}  // namespace hlorun
