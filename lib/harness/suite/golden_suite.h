#pragma once

#include <functional>

#include "harness/job.h"

namespace hlorun {

struct SuiteOptions {
  // The options for a case that has this line of flags.
  std::function<JobOptions(const std::string& flags)> options_for;
  int64_t jobs = 1;
  double timeout_seconds = 0;
  int64_t shard = 1, shard_count = 1;
  bool updates_goldens = false;
};

// Runs every case in these files and folders; a dumped function is one. Failures go to
// standard error as they happen, and the count to standard output.
std::vector<JobResult> CheckSuite(const std::vector<std::string>& paths, const SuiteOptions& suite);

}  // namespace hlorun
