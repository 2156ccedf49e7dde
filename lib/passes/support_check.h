#pragma once

#include "ir/module.h"

namespace hlorun {

// Refuses valid HLO that no backend can run, with status 3 and the op's place. An elided constant
// or a malformed library call is status 2.
void RequireRunnable(const Module& module);

// The same for one instruction, for passes that are about to rely on it.
void RequireRunnable(const Instruction& x);
// Just that its value can be held in memory.
void RequireKnownSize(const Instruction& x);

}  // namespace hlorun
