#include "commands/inspect.h"

#include "harness/triage/inspection.h"
#include "support/progress.h"

namespace hlorun {

void Inspect(Job& job, const InspectOptions& options, bool abridges) {
  JobResult& result = job.result();
  const Progress::Task task("interpreting");
  if (options.names) {
    result.output =
        ValuesMatching(*options.names, job.experiment(), job.module(), job.arguments(), abridges);
    if (result.output.empty()) job.Say("warning: no instruction that ran has such a name");
  }
  if (options.finds_nan) {
    const std::string found = FindNan(job.experiment(), job.module(), job.arguments());
    result.output += found.empty() ? "no instruction makes a NaN or an infinity\n" : found;
    if (!found.empty()) result.status = ExitStatus::kMismatch;
  }
}

}  // namespace hlorun
