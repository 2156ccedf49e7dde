#include "run_modules.h"

#include <filesystem>

#include "formats/reading/scanner.h"
#include "harness/isolation.h"
#include "harness/overwriting.h"
#include "harness/suite/directives.h"
#include "harness/suite/module_paths.h"
#include "harness/suite/progress.h"
#include "support/file.h"

namespace hlorun {
namespace {

// The reducer times each of its candidates instead.
JobResult RunInTime(const std::string& name, const JobOptions& options,
                    const std::function<JobResult()>& run) {
  if (options.timeout_seconds == 0 || !options.reduce_to.empty()) return run();
  JobResult result = RunIsolated(options.timeout_seconds, run);
  result.file = name;
  return result;
}

void Show(JobResult& result) {
  CatchFailures(result, [&] { WriteFile("-", std::exchange(result.output, {})); });
  std::fputs(result.messages.c_str(), stderr);
}

// One result for all the parts of the file, whose outputs are parted as they were.
JobResult RunParts(const std::string& path, JobOptions options) {
  JobResult whole{.file = path};
  CatchFailures(whole, [&] {
    const std::string destination = options.emit ? std::exchange(options.output, {}) : "";
    if (options.emit != Stage::kHlo) RequireNotAModule("--output", destination);
    RequireNoFileOfOneModule(options);
    const Source source = ReadFile(path);
    for (const Case& part : CasesOf(source)) {
      const Source text{source.name, part.Text()};
      if (Scanner(text).AtEnd()) continue;
      const JobResult result =
          RunInTime(path, options, [&] { return RunJob(InputFile(text), options); });
      whole.status = std::max(whole.status, result.status);
      whole.output += (whole.output.empty() ? "" : "// -----\n") + result.output;
      whole.messages += result.messages;
    }
    if (destination.empty()) return;
    const std::string output = std::exchange(whole.output, {});
    if (whole.status == ExitStatus::kOk) WriteFile(destination, output);
  });
  return whole;
}

}  // namespace

std::vector<JobResult> RunModules(const Flags& flags) {
  const std::vector<ModulePath> modules = ModulesToRun(flags.files);
  if (modules.size() > 1) RequireNoFileOfOneModule(flags.job);
  std::vector<JobResult> results;
  const Progress progress;
  for (const auto& [path, is_from_folder, is_dump] : modules) {
    if (is_from_folder) {
      progress.Show(fmt::format("{} of {}: {}", results.size() + 1, modules.size(),
                                std::filesystem::path(path).filename().string()));
    }
    results.push_back(flags.splits_files
                          ? RunParts(path, flags.job)
                          : RunInTime(path, flags.job, [&] { return RunFile(path, flags.job); }));
    if (is_from_folder) progress.Clear();
    if (is_from_folder && !results.back().output.empty()) fmt::print(stderr, "{}:\n", path);
    Show(results.back());
  }
  return results;
}

}  // namespace hlorun
