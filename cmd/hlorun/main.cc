#include <unistd.h>

#include "commands/check.h"
#include "commands/each_module.h"
#include "commands/self_test.h"
#include "commands/update_goldens.h"
#include "flags.h"
#include "harness/reports/report.h"
#include "process.h"
#include "runtime/devices/mpi.h"
#include "support/file.h"
#include "support/stopwatch.h"
#include "support/threads.h"

namespace hlorun {
namespace {

std::vector<JobResult> RunCommand(const Flags& flags) {
  if (flags.tests_itself) return SelfTest(flags);
  if (flags.updates_goldens) return UpdateGoldens(flags);
  if (flags.checks) return CheckSuite(flags);
  return ServeEachModule(flags);  // request.cc picks among emit, inspect, reduce and run
}

ExitStatus Main(Flags flags) {
  if (!flags.answer.empty()) {
    WriteFile("-", flags.answer);
    return ExitStatus::kOk;
  }
  if (flags.is_verbose) Stopwatch::StartLogging();
  const ThreadAllowance allowance(flags.threads);
  // mpirun gives its ranks a terminal, wherever its own output goes.
  flags.request.run.abridges = isatty(STDOUT_FILENO) != 0 && !MpiWorld::IsLaunched();

  const std::vector<JobResult> results = RunCommand(flags);
  if (results.size() == 1 && results[0].is_anothers) return results[0].status;
  std::vector<JobResult> rows;
  for (const JobResult& result : results)
    rows = Join(std::move(rows), result.parts.empty() ? std::vector{result} : result.parts);
  if (!flags.junit.empty()) WriteFile(flags.junit, JunitOf(rows));
  if (!flags.report.empty()) WriteFile(flags.report, ReportOf(rows));
  return results.empty() ? ExitStatus::kOk
                         : std::ranges::max_element(results, {}, &JobResult::status)->status;
}

}  // namespace
}  // namespace hlorun

int main(int argc, char** argv) {
  hlorun::JobResult result;
  hlorun::CatchFailures(result, [&] {
    hlorun::HandleSignals({argv, argv + argc});
    result.status = hlorun::Main(hlorun::ParseFlags({argv + 1, argv + argc}));
  });
  std::fputs(result.messages.c_str(), stderr);
  if (result.status == hlorun::ExitStatus::kBug)
    std::fputs(hlorun::RepeatingCommand().c_str(), stderr);
  return static_cast<int>(result.status);
}
