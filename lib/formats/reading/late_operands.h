#pragma once

#include "ir/module.h"

namespace hlorun {

// An async-start may lack operands, or its result's shape, that later steps bring. This moves each
// such start to the step at which it has all of them, so that only readers meet the late form.
void BindLateOperands(Module& module);

}  // namespace hlorun
