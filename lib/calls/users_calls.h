// Definitions for targets that only the user knows.
#pragma once

#include "ir/custom_call.h"

namespace hlorun {

// A call gives what the first of `modules` with its signature computes. A null one fits any, and
// gives zeros.
CustomCall Stub(const std::vector<std::shared_ptr<const Module>>& modules);

// A call gives its first operand, or as many operands as it has results.
CustomCall Identity();

// A call goes to the XLA FFI handler `symbol`. The library is loaded now.
CustomCall Plugin(const std::string& library, const std::string& symbol);

// The path of the plug-in that this thread is inside, or null. Safe in a signal handler.
const char* RunningPlugin();

}  // namespace hlorun
