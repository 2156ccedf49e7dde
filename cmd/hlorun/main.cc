#include <unistd.h>

#include "flags.h"
#include "harness/overwriting.h"
#include "harness/reports/report.h"
#include "harness/suite/golden_suite.h"
#include "process.h"
#include "run_modules.h"
#include "support/file.h"
#include "support/stopwatch.h"
#include "support/threads.h"

namespace hlorun {
namespace {

void ProtectFromReport(std::string_view flag, const std::string& path,
                       const GivenValues::Texts& given) {
  RequireNotAModule(flag, path);
  if (IsAmong(path, Join(given.inputs, given.infeed, given.expected)))
    BadInput({}, "{} would overwrite {}, which this run reads; name another file", flag, path);
}

ExitStatus Run(Flags flags) {
  if (!flags.answer.empty()) {
    WriteFile("-", flags.answer);
    return ExitStatus::kOk;
  }
  ProtectFromReport("--junit", flags.junit, flags.job.given);
  ProtectFromReport("--report", flags.report, flags.job.given);
  if (flags.is_verbose) Stopwatch::StartLogging();
  if (flags.threads > 0) SetThreadCount(flags.threads);
  flags.job.abridges = isatty(STDOUT_FILENO) != 0;
  std::vector<JobResult> results;
  if (flags.checks) {
    flags.suite.options_for = std::bind_front(WithFlags, flags.job);
    flags.suite.timeout_seconds = flags.job.timeout_seconds;
    results = CheckSuite(flags.files, flags.suite);
  } else {
    results = RunModules(flags);
  }
  if (!flags.junit.empty()) WriteFile(flags.junit, JunitOf(results));
  if (!flags.report.empty()) WriteFile(flags.report, ReportOf(results));
  return results.empty() ? ExitStatus::kOk
                         : std::ranges::max_element(results, {}, &JobResult::status)->status;
}

}  // namespace
}  // namespace hlorun

int main(int argc, char** argv) {
  hlorun::JobResult result;
  hlorun::CatchFailures(result, [&] {
    hlorun::PrepareHeap();
    hlorun::HandleSignals({argv, argv + argc});
    result.status = hlorun::Run(hlorun::ParseFlags({argv + 1, argv + argc}));
  });
  std::fputs(result.messages.c_str(), stderr);
  if (result.status == hlorun::ExitStatus::kBug)
    std::fputs(hlorun::RepeatingCommand().c_str(), stderr);
  return static_cast<int>(result.status);
}
