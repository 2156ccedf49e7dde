// Siblings are reductions over the same dimensions that read one large array, and not each other.
// One kernel finds them all in a single pass over that array.
#pragma once

#include "ir/module.h"

namespace hlorun {

// Whether `a` and `b` are fusions of reductions that could be siblings.
bool ShareAPass(const Instruction& a, const Instruction& b);

// Whether `fused` is just such fusions of its parameters, and a tuple of them.
bool IsKernelOfSiblings(const Computation& fused);

}  // namespace hlorun
