#pragma once

#include <string>

#include "ir/attributes/custom_call.h"

namespace hlorun {

// What the `bytes` of a backend_config mean to the target of `call`. This never fails.
CallConfig ReadCallConfig(const CustomCallAttrs& call, std::string bytes);

}  // namespace hlorun
