#pragma once

#include <map>

#include "ir/module.h"

namespace hlorun {

// Of `{a="b",c={d}}`, or of metadata: the values without any quotes and escapes, by their keys.
std::map<std::string, std::string, std::less<>> KeysAndValues(std::string_view attributes);

// Without any quotes and escapes. Empty if there is none.
std::string FrontendAttribute(std::string_view attributes, std::string_view key);

// XLA keeps the sources and targets of a send or recv in one. This gives them their typed place.
void ReadPeersOfTransfer(Instruction& x);

}  // namespace hlorun
