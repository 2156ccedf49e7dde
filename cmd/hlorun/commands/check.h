// --check: runs test cases, and checks dumped functions.
#pragma once

#include "flags.h"
#include "harness/file_ledger.h"

namespace hlorun {

std::vector<JobResult> CheckSuite(const Flags& flags);

// What --update-goldens shares with it.

// All that the files and folders hold, once it is known that running it will replace nothing.
// Modules that will not be checked are named on standard error.
std::pair<Suite, FileLedger> CollectSuite(const Flags& flags);
// Whether the case has a value to agree with, or looks for a NaN.
bool JudgesValues(const Request& request);
JobResult CheckCase(const Case& test, const Flags& flags);
JobResult CheckDump(const Dump& dump, Request request);

}  // namespace hlorun
