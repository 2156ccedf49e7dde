#include "commands/inspect.h"

#include "harness/triage/inspection.h"
#include "support/progress.h"

namespace hlorun {

void Inspect(Job& job, const InspectOptions& options, bool abridges) {
  job.PrepareModule();
  job.RequireRoom(Footprint::OfInterpreting(job.module()));
  job.LoadInputs(0);
  job.SayRemarksOnInputs();
  JobResult& result = job.result();
  const Progress::Task task("interpreting");
  const int64_t iterations = job.IterationCount(/*compares=*/options.finds_nan);
  for (int64_t i = 0; i < iterations && result.finding.empty(); ++i) {
    if (i > 0) job.LoadInputs(i);
    if (options.names) {
      result.output +=
          ValuesMatching(*options.names, job.experiment(), job.module(), job.arguments(), abridges);
    }
    if (options.finds_nan)
      result.finding = FindNan(job.experiment(), job.module(), job.arguments());
    if (!result.finding.empty() && iterations > 1) job.SayWhichIterationFailed(i);
  }
  if (options.names && result.output.empty())
    job.Say("warning: no instruction that ran has such a name");
  if (!result.finding.empty()) result.status = ExitStatus::kMismatch;
  if (options.finds_nan) {
    result.output +=
        result.finding.empty() ? "no instruction makes a NaN or an infinity\n" : result.finding;
  }
  job.RequireFilesUnchanged();
}

}  // namespace hlorun
