#pragma once

#include "ir/custom_call.h"

namespace hlorun {

// The custom calls that hlorun knows without being told. A copy can be given more.
const CallRegistry& BuiltInCalls();

}  // namespace hlorun
