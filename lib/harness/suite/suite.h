// The test cases and dumped functions in some files and folders, each run in a child process.
#pragma once

#include <map>

#include "harness/isolation.h"
#include "harness/job_result.h"
#include "harness/suite/directives.h"
#include "harness/suite/module_paths.h"
#include "support/input_file.h"

namespace hlorun {

// A file that has no directives, and is never rewritten. One from a folder is opened by the child.
struct Dump {
  std::string path;
  std::optional<InputFile> file;
  std::optional<DumpedFunction> function;  // for one from a dump folder
};

// The cases are numbered first, and then the dumps.
struct Suite {
  std::vector<Case> cases;
  std::vector<Dump> dumps;
  std::vector<std::string> strays;  // modules that are neither

  static Suite Collect(const std::vector<ModulePath>& modules);
  size_t size() const { return cases.size() + dumps.size(); }
};

struct SuiteOptions : Isolation {
  int64_t shard = 1, shard_count = 1;
};

// Gives the results of those in the shard, by number. Failures go to standard error as they happen.
std::map<size_t, JobResult> RunSuite(const Suite& suite, const SuiteOptions& options,
                                     const std::function<JobResult(const Case&)>& run_case,
                                     const std::function<JobResult(const Dump&)>& run_dump);

// Says how each dumped function was checked, writes the count to standard output, and gives the
// results in order.
std::vector<JobResult> Summarize(std::map<size_t, JobResult> results);

}  // namespace hlorun
