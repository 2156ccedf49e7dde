// --self-test: runs the cases of testdata that are marked for it, which the binary carries.
#pragma once

#include "flags.h"

namespace hlorun {

// The files that have such cases. cmake/self_test.cmake writes its definition.
std::vector<Source> SelfTestFiles();

// Prints a row for each as it ends.
std::vector<JobResult> SelfTest(const Flags& flags);

}  // namespace hlorun
