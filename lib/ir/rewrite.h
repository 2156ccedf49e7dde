// How passes change a computation: one sweep in order, in time linear in its size.
#pragma once

#include <absl/functional/function_ref.h>

#include "ir/builder.h"
#include "ir/module.h"

namespace hlorun {

// Looks at one instruction, whose operands have been rewritten already, and returns:
// - null to keep it;
// - the instruction itself, after changing it in place;
// - or a value that all its users should read instead, made with the builder or already there.
using RewriteRule = absl::FunctionRef<Instruction*(Builder&, Instruction&)>;

// Both return whether anything changed, and in that case also remove dead code.
bool Rewrite(Computation& computation, RewriteRule rule);
// Callees are rewritten before their callers.
bool Rewrite(Module& module, RewriteRule rule);

// Replaces each instruction of `op`, a call or a fusion, with the instructions that it calls.
bool InlineEvery(Op op, Module& module);

// Removes what neither the root nor a side effect needs. Parameters stay.
bool RemoveDeadInstructions(Computation& computation);

}  // namespace hlorun
