#pragma once

#include "passes/passes.h"

namespace hlorun {

// For tests of triage. WHERE:OP makes each such math op wrong, after the pass of that name or, for
// "kernel", in the generated code.
PassObserver PlantedFault(std::string fault);

}  // namespace hlorun
