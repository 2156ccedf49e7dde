// Which flags go with which command. A flag takes effect, or is refused with status 2.
#pragma once

#include "flags.h"

namespace hlorun {

void RequireFlagsFit(const Flags& flags);

// For what a test case itself gives, in `own`, which with the command line's flags makes `whole`.
void RequireFlagsFit(const Request& own, const Request& whole, bool may_compare_nothing);

}  // namespace hlorun
