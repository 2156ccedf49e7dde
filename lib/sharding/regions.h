// The regions that shard_map leaves in a whole program: a marker that gives each device its piece
// of some arrays, work on the pieces, and a marker that joins them.
#pragma once

#include "ir/builder.h"

namespace hlorun {

bool EntersRegion(const Instruction& x);
bool LeavesRegion(const Instruction& x);
// Fails if they could not be read.
const std::vector<Sharding>& ShardingsAtMarker(const Instruction& marker);

// Makes a call on devices of the work in each outermost region. The rest is done once, on whole
// arrays.
void OutlineRegions(Module& module);

// For a marker that every device runs: it takes its own piece, or gathers the others'.
Instruction* InnerMarker(Builder& b, const Instruction& x);

Instruction* CallOnDevices(Builder& b, Computation* program, const Operands& operands,
                           int64_t count);

}  // namespace hlorun
