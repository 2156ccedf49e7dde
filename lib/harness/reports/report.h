#pragma once

#include <span>

#include "harness/job_result.h"

namespace hlorun {

// The JSON of --report. A time that was not measured is null.
std::string ReportOf(std::span<const JobResult> results);

// The XML of --junit. A mismatch is a failure, and any other status an error.
std::string JunitOf(std::span<const JobResult> results);

}  // namespace hlorun
