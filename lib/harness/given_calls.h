#pragma once

#include "ir/custom_call.h"

namespace hlorun {

// In place of a stub's file.
inline constexpr std::string_view kOperandStub = "operand";

// The values of --stub and --plugin.
struct GivenCalls {
  std::vector<std::string> stubs;    // TARGET or TARGET=FILE
  std::vector<std::string> plugins;  // TARGET=LIBRARY:SYMBOL
};

// The built-in calls, and these in place of any with the same target. Fails with status 2.
std::shared_ptr<const CallRegistry> RegistryWith(const GivenCalls& given);

}  // namespace hlorun
