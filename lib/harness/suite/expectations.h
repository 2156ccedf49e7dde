#pragma once

#include "harness/job_result.h"
#include "harness/suite/directives.h"
#include "runtime/device.h"

namespace hlorun {

// Holds what came of a case against its directives, other than those for values. It leaves a status
// of 0 if the case passes. `ran_on` picks among the schedules, which without it are not checked.
void CheckExpectations(const Case& test, std::optional<Backend> ran_on, JobResult& result);

}  // namespace hlorun
