// A module's arguments: read from the user, or made up from a seed.
#pragma once

#include <string>
#include <vector>

#include "ir/module.h"

namespace hlorun {

enum class InputMode : uint8_t { kNormal, kEdge, kZeros, kIota };
constexpr auto Spellings(InputMode) { return Spelled("normal", "edge", "zeros", "iota"); }

// In these three, each text is one or more literals, or @FILE.
std::vector<Literal> ReadInfeed(const Module& module, const std::vector<std::string>& texts);
Literal ReadGolden(const Module& module, const std::vector<std::string>& texts);
// Checks them against the parameters. A tuple may be given whole, or leaf by leaf.
std::vector<Literal> ReadArguments(const Module& module, const std::vector<std::string>& texts);

// The same on every machine.
std::vector<Literal> GenerateArguments(const Module& module, uint64_t seed,
                                       InputMode mode = InputMode::kNormal);
void FillElidedConstants(Module& module, uint64_t seed);

// Those outside loops and branches, after the other parameters. Returns their values.
std::vector<Literal> TurnConstantsIntoParameters(Module& module);

}  // namespace hlorun
