#pragma once

#include "ir/values/type.h"

namespace hlorun::proto {

// XLA's number for the type, in its protos and its FFI alike.
int32_t NumberOf(Type type);

}  // namespace hlorun::proto
