#include "commands/each_module.h"

#include <filesystem>

#include "commands/dumped_function.h"
#include "formats/reading/scanner.h"
#include "harness/isolation.h"
#include "harness/suite/directives.h"
#include "harness/suite/module_paths.h"
#include "runtime/devices/mpi.h"
#include "support/file.h"
#include "support/progress.h"
#include "used_files.h"

namespace hlorun {
namespace {

JobResult RunInTime(const std::string& name, const Request& request,
                    const std::function<JobResult()>& run) {
  if (request.timeout_seconds == 0 || request.forks()) return run();
  JobResult result = RunIsolated(request.timeout_seconds, run);
  result.file = name;
  return result;
}

void Show(JobResult& result) {
  CatchFailures(result, [&] { WriteFile("-", std::exchange(result.output, {})); });
  std::fputs(result.messages.c_str(), stderr);
}

// One result for all the parts of the file, whose outputs are parted as they were.
JobResult RunParts(const std::string& path, Request request) {
  JobResult whole{.file = path};
  CatchFailures(whole, [&] {
    const std::string destination = request.emit ? std::exchange(request.run.output, {}) : "";
    RequireNoFileOfOneModule(request);
    const Source source = ReadFile(path);
    for (const Case& part : CasesOf(source)) {
      const Source text{source.name, part.Text()};
      if (Scanner(text).AtEnd()) continue;
      request.compile.dump.part = part.part;
      const JobResult result =
          RunInTime(path, request, [&] { return Serve(request, InputFile(text)); });
      whole.status = std::max(whole.status, result.status);
      whole.output += (whole.output.empty() ? "" : "// -----\n") + result.output;
      whole.messages += result.messages;
      whole.finding += result.finding;
      whole.verdict = std::max(whole.verdict, result.verdict);
      whole.margin = std::max(whole.margin, result.margin);
      whole.sensitivity = std::max(whole.sensitivity, result.sensitivity);
      whole.warnings = Join(whole.warnings, result.warnings);
    }
    if (destination.empty()) return;
    const std::string output = std::exchange(whole.output, {});
    if (whole.status == ExitStatus::kOk) WriteFile(destination, output);
  });
  return whole;
}

}  // namespace

std::vector<JobResult> ServeEachModule(const Flags& flags) {
  const std::vector<ModulePath> modules = ModulesToRun(flags.files);
  if (modules.size() > 1) RequireNoFileOfOneModule(flags.request);
  LedgerOf(flags, modules).RequireNothingLost();
  std::vector<JobResult> results;
  Progress progress;
  const auto announce = [&] {
    if (results.size() == modules.size() || !modules[results.size()].is_from_folder) return;
    progress.Show(
        fmt::format("{} of {}: {}", results.size() + 1, modules.size(),
                    std::filesystem::path(modules[results.size()].path).filename().string()));
  };
  const auto deliver = [&](size_t i, JobResult result) {
    if (modules[i].is_from_folder) progress.Clear();
    if (modules[i].is_from_folder && !result.output.empty())
      fmt::print(stderr, "{}:\n", modules[i].path);
    if (result.file.empty()) result.file = modules[i].path;
    Show(results.emplace_back(std::move(result)));
    announce();
  };
  Request request = flags.request;
  request.may_join_ranks = modules.size() == 1 && !flags.splits_files && MpiWorld::IsLaunched();
  const auto serve = [&](size_t i) {
    const std::optional<DumpedFunction>& function = modules[i].function;
    return function && (request.inspect.finds_nan || request.compares()) && request.bisected.empty()
               ? ServeEachCall(request, *function)
               : Serve(request, modules[i].path);
  };

  announce();
  // After a fault on a GPU or in a plug-in, only a new process can use it again.
  if (IsCostlyToOpen(request.backend) && modules.size() > 1 && !request.emit && !request.forks() &&
      !flags.splits_files) {
    RunIsolated(modules.size(),
                {.timeout_seconds = request.timeout_seconds, .keeps_processes = true}, serve,
                deliver);
    return results;
  }
  for (size_t i = 0; i < modules.size(); ++i) {
    deliver(i, flags.splits_files ? RunParts(modules[i].path, request)
                                  : RunInTime(modules[i].path, request, [&] { return serve(i); }));
  }
  return results;
}

}  // namespace hlorun
