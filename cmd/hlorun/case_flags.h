// Between a test case's directives and a request.
#pragma once

#include "harness/suite/directives.h"
#include "request.h"

namespace hlorun {

// What the case makes of the command's request. Fails with status 2.
Request RequestOf(const Case& test, const Request& command);

// Those flags of the command that bear on the result and that the case's `own` request lacks,
// as a case in `case_file` must write them.
std::vector<std::string> FlagsToKeep(const Request& command, const Request& own,
                                     std::span<const Literal> infeed, const std::string& case_file);

}  // namespace hlorun
