// What a reader says of a name that it does not know. XLA's vocabulary grows with each release.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/error.h"

namespace hlorun {

// Ends a message: with the close match if there is one, and else with the likely cause.
std::string HintAbout(std::string_view name, const std::vector<std::string>& known);

// Status 3 for an opcode of XLA's that the op table lacks, and otherwise status 2.
[[noreturn]] void RefuseOpcode(Location where, std::string_view opcode);

}  // namespace hlorun
