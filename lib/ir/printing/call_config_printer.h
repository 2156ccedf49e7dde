#pragma once

#include <string>

#include "ir/attributes/custom_call.h"

namespace hlorun {

// The backend_config of a call that a pass made, in XLA's JSON. Empty if there is nothing to say.
// A call that was read keeps its own text, and needs no case here.
std::string ToString(const CallConfig& config);

}  // namespace hlorun
