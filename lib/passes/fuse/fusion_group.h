// Turns a choice of which instructions share a kernel into fusion instructions.
#pragma once

#include <vector>

#include "ir/module.h"

namespace hlorun {

struct FusionGroup {
  Operands members;  // in the computation's order; an instruction may be in several groups
  Operands results;  // the members that are stored. The fusion takes the place of the last one
};

// Every reader of a result outside its group must come after that group's last result.
bool ApplyFusionGroups(Computation& computation, const std::vector<FusionGroup>& groups);

}  // namespace hlorun
