// --check: runs test cases, and checks dumped functions.
#pragma once

#include "flags.h"

namespace hlorun {

std::vector<JobResult> CheckSuite(const Flags& flags);

// What --update-goldens shares with it.
Request RequestOf(const Case& test, const Flags& flags);
// Whether the case has a value to agree with, or looks for a NaN.
bool JudgesValues(const Request& request);
JobResult CheckCase(const Case& test, const Flags& flags);
JobResult CheckDump(const Dump& dump, const Flags& flags);

}  // namespace hlorun
