#pragma once

#include <string>

#include "ir/attributes/custom_call.h"

namespace hlorun {

// The backend_config of a library call, in XLA's JSON. Empty if there is nothing to say.
std::string ToString(const CallConfig& config);

}  // namespace hlorun
