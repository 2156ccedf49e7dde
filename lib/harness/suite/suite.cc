#include "harness/suite/suite.h"

#include <fmt/format.h>

#include <filesystem>
#include <set>

#include "formats/module_file.h"
#include "harness/isolation.h"
#include "support/file.h"
#include "support/progress.h"

namespace hlorun {
namespace {

void AddWarningsOf(const Case& test, JobResult& result) {
  for (const auto& [line, warning] : test.warnings) {
    result.messages += fmt::format("{}:{}: warning: {}\n", test.file, line, warning);
    result.warnings.push_back(warning);
  }
}

}  // namespace

Suite Suite::Collect(const std::vector<ModulePath>& modules) {
  Suite suite;
  std::set<std::filesystem::path> seen;
  for (const ModulePath& module : modules) {
    if (module.kind == ModulePath::Kind::kStray) {
      suite.strays.push_back(module.path);
    } else if (!seen.insert(std::filesystem::absolute(module.path).lexically_normal()).second) {
      continue;
    } else if (module.kind == ModulePath::Kind::kDump) {
      suite.dumps.push_back({module.path, std::nullopt, module.function});
    } else if (InputFile file(module.path); HoldsBinaryModule(file)) {
      suite.dumps.push_back({module.path, std::move(file)});
    } else {
      suite.cases =
          Join(std::move(suite.cases), CasesOf({module.path, std::move(file).Text().text}));
    }
  }
  return suite;
}

std::map<size_t, JobResult> RunSuite(const Suite& suite, const SuiteOptions& options,
                                     const std::function<JobResult(const Case&)>& run_case,
                                     const std::function<JobResult(const Dump&)>& run_dump) {
  std::vector<size_t> chosen;
  for (size_t i = options.shard - 1; i < suite.size(); i += options.shard_count)
    chosen.push_back(i);
  const auto case_at = [&](size_t i) {
    return chosen[i] < suite.cases.size() ? &suite.cases[chosen[i]] : nullptr;
  };
  const auto dump_at = [&](size_t i) -> const Dump& {
    return suite.dumps[chosen[i] - suite.cases.size()];
  };

  std::map<size_t, JobResult> results;
  size_t failures = 0;
  Progress progress;
  const auto show_progress = [&] {
    progress.Show(fmt::format("{} of {}, {} failed", results.size(), chosen.size(), failures));
  };
  const auto run = [&](size_t i) {
    return case_at(i) != nullptr ? run_case(*case_at(i)) : run_dump(dump_at(i));
  };
  const auto report = [&](size_t i, JobResult result) {
    const Case* test = case_at(i);
    result.file = test != nullptr ? test->place() : dump_at(i).path;
    if (test != nullptr) AddWarningsOf(*test, result);
    const bool fails = result.status != ExitStatus::kOk;
    failures += fails ? 1 : 0;
    if (fails || !result.warnings.empty()) {
      progress.Clear();
      fmt::print(stderr, "{} {}\n{}\n", fails ? "FAILED" : "passed", result.file,
                 result.messages + result.finding);
    }
    results[chosen[i]] = std::move(result);
    show_progress();
  };
  show_progress();
  RunIsolated(chosen.size(), options, run, report);
  progress.Clear();
  return results;
}

std::vector<JobResult> Summarize(std::map<size_t, JobResult> results) {
  std::vector<JobResult> list;
  for (auto& [number, result] : results) {
    if (!result.coverage.empty()) fmt::print(stderr, "{}: {}\n", result.file, result.coverage);
    list.push_back(std::move(result));
  }
  const size_t sound = std::ranges::count(list, ExitStatus::kOk, &JobResult::status);
  const size_t skipped = std::ranges::count(list, true, &JobResult::is_skipped);
  WriteFile("-", fmt::format("{} passed, {} failed{}\n", sound - skipped, list.size() - sound,
                             skipped > 0 ? fmt::format(", {} skipped", skipped) : ""));
  return list;
}

}  // namespace hlorun
