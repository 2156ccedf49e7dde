// Shardings, in any of the ways in which XLA and Shardy write them.
#pragma once

#include "ir/module.h"

namespace hlorun {

// Gives each marker of a region its RegionCall. Every reader ends with this.
void ReadRegionMarkers(Module& module);

// Anywhere else a sharding is a hint that changes no value, and stays an annotation. This lists
// what `x` has: XLA's and then Shardy's, each with one for every leaf or with none. What is not
// valid fails with status 2.
std::array<std::vector<Sharding>, 2> ShardingHintsOf(const Module& module, const Instruction& x);

}  // namespace hlorun
