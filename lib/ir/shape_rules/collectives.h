#pragma once

#include "ir/shape_rules/shape_rules.h"

namespace hlorun {

// Of a resolved collective. Until the devices are known, one has only the shape it is declared
// with.
Shape InferResolved(const Instruction& x);

}  // namespace hlorun
