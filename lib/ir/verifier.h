#pragma once

#include "ir/module.h"

namespace hlorun {

// The shape that the operands and attributes call for. Whatever they leave open, such as a
// broadcast's dimensions or a dot's element type, is taken from instruction.shape.
Shape InferShape(const Instruction& instruction);
bool NeedsDeclaredShape(Op op);

// Fails with status 2 at the first instruction that is not valid.
void Verify(const Module& module);

// Verify cannot judge an instruction with unbounded or buffer shapes. This fails with status 3
// unless each one is well enough formed for a pass to look at.
void RequireUnderstood(const Module& module);

}  // namespace hlorun
