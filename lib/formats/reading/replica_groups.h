// The three ways in which replica groups are given. Each function fails with status 2 at `where`
// unless they are valid.
#pragma once

#include <span>

#include "ir/attributes/collectives.h"
#include "support/error.h"

namespace hlorun {

ReplicaGroups ListedGroups(std::vector<Dims> groups, Location where);
ReplicaGroups IotaGroups(int64_t count, int64_t size, DeviceIota iota, Location where);

struct Mesh {
  Dims axis_sizes;
  Dims device_ids;  // row-major; empty for 0, 1, 2, ...
};

// An axis, or the middle one of the three that it splits into: `pre_size`, `size` and the rest.
struct MeshAxisPart {
  int64_t axis = 0;
  int64_t pre_size = 1;
  std::optional<int64_t> size;
};

// The devices of a group differ only along these axes.
ReplicaGroups MeshGroups(const Mesh& mesh, std::span<const MeshAxisPart> axes, Location where);

// The iota's ids, once it has been checked.
Dims DeviceIdsOf(const DeviceIota& iota, Location where);

void RequireValidPairs(const std::vector<Dims>& source_target_pairs, Location where);

}  // namespace hlorun
