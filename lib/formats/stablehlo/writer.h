#pragma once

#include <array>

#include "ir/module.h"

namespace hlorun::stablehlo {

using Version = std::array<int64_t, 3>;
// Nothing that we write is newer.
inline constexpr Version kNewestWritten = {1, 8, 0};
inline constexpr Version kVersionWithTan = {1, 4, 0};

// StableHLO text in MLIR's generic form, with CHLO's ops for the functions that it lacks. Fails
// with status 3 for an op that it cannot say, or not at `version`. ExpandForOtherCompilers leaves
// few such.
std::string WriteModule(const Module& module, const Version& version = kNewestWritten);

}  // namespace hlorun::stablehlo
