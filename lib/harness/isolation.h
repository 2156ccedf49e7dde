#pragma once

#include "harness/job_result.h"

namespace hlorun {

// Does each of `count` pieces of work in a process of its own, `jobs` at a time, so that a crash or
// an endless loop costs only itself. `done` is called here, as each ends. No timeout if it is 0.
void RunIsolated(size_t count, int64_t jobs, double timeout_seconds,
                 const std::function<JobResult(size_t)>& work,
                 const std::function<void(size_t, JobResult)>& done);

inline JobResult RunIsolated(double timeout_seconds, const std::function<JobResult()>& work) {
  JobResult result;
  RunIsolated(
      1, 1, timeout_seconds, [&](size_t) { return work(); },
      [&](size_t, JobResult given) { result = std::move(given); });
  return result;
}

}  // namespace hlorun
