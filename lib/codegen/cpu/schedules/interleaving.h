// Results whose last dimension is too short for a vector, such as pixels, points and complex
// numbers. The lanes run along the dimension before it, and the vectors of the few channels are
// shuffled into one store.
#pragma once

#include "codegen/kernel/formula.h"

namespace hlorun::codegen::cpu {

// How many of the first writes are the channels of one array, or else 1.
int64_t ChannelCount(std::span<const Write> writes);
// The same writes, with each group that fills the gaps between its lanes made into one.
std::vector<Write> Interleaved(const std::vector<Write>& writes);

// A map with a write for each channel, in place of an axis. Empty if it has no such axis.
std::optional<Formula> WithChannelsUnrolled(const Formula& map);
// One map for a concatenation whose pieces are a channel each.
std::optional<Formula> JoinedAsChannels(const std::vector<Formula>& pieces);

}  // namespace hlorun::codegen::cpu
