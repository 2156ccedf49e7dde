#pragma once

#include <optional>

#include "ir/module.h"

namespace hlorun {

// Of a loop that counts up by a constant from one constant to another. Its ops may have been fused.
std::optional<int64_t> TripCount(const Instruction& loop);

}  // namespace hlorun
