// Modules that carry their tests in comments. docs/testing.md describes the directives.
#pragma once

#include <functional>

#include "harness/job.h"

namespace hlorun {

// The options for a case that has this line of flags.
using OptionsFor = std::function<JobOptions(const std::string& flags)>;

// Runs every case in these files, and in the .hlo files under these folders. Failures go to
// standard error as they happen, and the count to standard output. There is at least one result.
std::vector<JobResult> CheckSuite(const std::vector<std::string>& paths,
                                  const OptionsFor& options_for);

}  // namespace hlorun
