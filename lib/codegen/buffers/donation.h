#pragma once

#include "ir/module.h"

namespace hlorun::codegen {

// For each leaf of the entry's result, the leaf of its arguments that it overwrites, if any. An
// alias that does not fit the module's shapes is passed over, since no value depends on one.
std::vector<std::optional<size_t>> DonatedArguments(const Module& module);

}  // namespace hlorun::codegen
