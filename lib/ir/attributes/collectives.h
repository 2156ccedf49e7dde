// The attributes of ops that communicate between devices.
#pragma once

#include <optional>
#include <vector>

#include "ir/attributes/fields.h"
#include "ir/values/dims.h"
#include "support/indirect.h"

namespace hlorun {

// The ids 0, 1, 2, ... as an array of these sizes, transposed, and read off in row-major order.
struct DeviceIota {
  Dims sizes, permutation;

  Dims Ids() const;
  bool operator==(const DeviceIota&) const = default;
};

// The sets of devices that take part in a collective together. With none, all devices are one set.
// Real ones are mostly regular, so they are kept as an iota where they were given as one.
struct ReplicaGroups {
  std::vector<Dims> listed;
  DeviceIota iota;  // or else this, in groups of...
  int64_t group_size = 0;

  bool is_iota() const { return group_size > 0; }
  bool IsEveryone() const {
    return !is_iota() && std::ranges::all_of(listed, [](const Dims& ids) { return ids.empty(); });
  }
  bool IsOnlyDeviceZero() const {
    return is_iota() ? Product(iota.sizes) == 1 : listed == std::vector{Dims{0}};
  }
  std::vector<Dims> Listed() const;
  bool operator==(const ReplicaGroups&) const = default;
};

// What the ids in the groups number.
enum class GroupMode : uint8_t { kImplied, kReplica, kPartition, kReplicaAndPartition, kFlattened };
constexpr auto Spellings(GroupMode) {
  return Spelled("implied", "cross_replica", "cross_partition", "cross_replica_and_partition",
                 "flattened_id");
}

enum class CollectiveForm : uint8_t {
  kAsWritten,
  // In a device's program. Groups and pairs list flattened ids, as `partition-id` gives them, and
  // nothing is asynchronous: `send` gives a token, and `recv` waits and gives the data.
  kResolved,
  // That, and of one array of rank 1, with nothing to combine: what the compiled backends run.
  kPlain,
};

struct CollectiveAttrs {
  std::optional<int64_t> channel;
  Indirect<ReplicaGroups> groups;
  std::vector<Dims> source_target_pairs;
  Dims dimensions;
  GroupMode mode = GroupMode::kImplied;
  bool uses_global_ids = false;
  bool has_dynamic_root = false;
  bool is_host_transfer = false;
  // These are not fields. The first two are printed as the annotations that they were read from.
  std::vector<Dims> annotated_pairs;
  bool is_in_place = false;  // a permute that has `slice_sizes`
  CollectiveForm form = CollectiveForm::kAsWritten;

  const std::vector<Dims>& pairs() const {
    return annotated_pairs.empty() ? source_target_pairs : annotated_pairs;
  }
  bool CrossesPartitions() const {
    return mode == GroupMode::kImplied ? channel || uses_global_ids : mode != GroupMode::kReplica;
  }
  static void Fields(auto& self, auto&& visit) {
    visit("channel_id", self.channel);
    visit("mode", self.mode);
    visit("replica_groups", self.groups);
    visit("source_target_pairs", self.source_target_pairs);
    visit("use_global_device_ids", self.uses_global_ids);
    visit("dimensions", self.dimensions);
    visit("has_dynamic_root", self.has_dynamic_root);
    visit("is_host_transfer", self.is_host_transfer);
  }
  bool operator==(const CollectiveAttrs&) const = default;
};

// See ir/on_devices.h.
struct OnDevicesAttrs {
  static constexpr std::string_view kTarget = "__hlorun$on_devices";  // in text

  int64_t count = 1;
  static void Fields(auto&, auto&&) {}
  bool operator==(const OnDevicesAttrs&) const = default;
};

}  // namespace hlorun
