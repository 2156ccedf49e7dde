#pragma once

#include "ir/module.h"

namespace hlorun {

// Without any quotes and escapes. Empty if there is none.
std::string FrontendAttribute(std::string_view attributes, std::string_view key);

// XLA keeps the sources and targets of a send or recv in one. This gives them their typed place.
void ReadPeersOfTransfer(Instruction& x);

}  // namespace hlorun
