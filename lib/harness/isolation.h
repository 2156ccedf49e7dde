#pragma once

#include "harness/job_result.h"

namespace hlorun {

struct Isolation {
  int64_t jobs = 1;
  double timeout_seconds = 0;  // of each piece; none if it is 0
  // A process goes on to another piece unless it failed, to save opening a GPU again.
  bool keeps_processes = false;
  ExitStatus spoils_process =
      ExitStatus::kMismatch;  // the least status that counts as failing there
  bool is_quiet = false;      // what the processes write to standard error is dropped
};

// Does each of `count` pieces of work in a child process, so that a crash or an endless loop costs
// only itself. `done` is called here, as each ends.
void RunIsolated(size_t count, const Isolation& isolation,
                 const std::function<JobResult(size_t)>& work,
                 const std::function<void(size_t, JobResult)>& done);

inline JobResult RunIsolated(double timeout_seconds, const std::function<JobResult()>& work,
                             bool is_quiet = false) {
  JobResult result;
  RunIsolated(
      1, {.timeout_seconds = timeout_seconds, .is_quiet = is_quiet}, [&](size_t) { return work(); },
      [&](size_t, JobResult given) { result = std::move(given); });
  return result;
}

}  // namespace hlorun
