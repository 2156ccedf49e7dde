// A module's arguments: read from the user, or made up from a seed.
#pragma once

#include <string>
#include <vector>

#include "ir/module.h"

namespace hlorun {

// Each text is one or more literals, or @FILE. `flag` names them in messages. `expected` tells what
// the raw bytes of a NumPy file are.
std::vector<Literal> ReadValues(const std::vector<std::string>& texts, std::string_view flag,
                                const Shape& expected);

// Checks them against the parameters. A tuple may be given whole, or leaf by leaf.
std::vector<Literal> ReadArguments(const Module& module, const std::vector<std::string>& texts);

// The same on every machine.
std::vector<Literal> GenerateArguments(const Module& module, uint64_t seed);
void FillElidedConstants(Module& module, uint64_t seed);

}  // namespace hlorun
