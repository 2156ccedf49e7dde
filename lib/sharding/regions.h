// The regions that shard_map leaves in a whole program: a marker that gives each device its piece
// of some arrays, work on the pieces, and a marker that joins them.
#pragma once

#include "ir/builder.h"
#include "sharding/sharding.h"

namespace hlorun {

bool EntersRegion(const Instruction& x);
bool LeavesRegion(const Instruction& x);
// As such a marker has them, for each leaf. They may have more tiles than the region does.
std::vector<Sharding> ShardingsAtMarker(const Module& module, const Instruction& marker);

// Makes a call on devices of the work in each outermost region. The rest is done once, on whole
// arrays.
void OutlineRegions(Module& module);

// For a marker that every device runs: it takes its own piece, or gathers the others'.
Instruction* InnerMarker(Builder& b, const Instruction& x, const std::vector<Sharding>& shardings);

Instruction* CallOnDevices(Builder& b, Computation* program, const Operands& operands,
                           int64_t count);

}  // namespace hlorun
