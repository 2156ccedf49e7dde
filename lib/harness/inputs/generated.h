// A module's arguments, made up from a seed.
#pragma once

#include <vector>

#include "ir/module.h"

namespace hlorun {

enum class InputMode : uint8_t { kNormal, kEdge, kZeros, kIota, kWide, kModel };
constexpr auto Spellings(InputMode) {
  return Spelled("normal", "edge", "zeros", "iota", "wide", "model");
}

// The same on every machine.
std::vector<Literal> GenerateArguments(const Module& module, uint64_t seed,
                                       InputMode mode = InputMode::kNormal);
void FillElidedConstants(Module& module, uint64_t seed);

// Those outside loops and branches, after the other parameters. Returns their values.
std::vector<Literal> TurnConstantsIntoParameters(Module& module);

}  // namespace hlorun
