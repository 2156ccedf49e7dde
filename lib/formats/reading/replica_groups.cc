#include "formats/reading/replica_groups.h"

#include <set>

#include "ir/limits.h"

namespace hlorun {
namespace {

void RequireDistinctDevices(Dims ids, std::string_view what, Location where) {
  std::ranges::sort(ids);
  if (!ids.empty() && ids[0] < 0) BadInput(where, "{} name the device {}", what, ids[0]);
  if (const auto* twice = std::ranges::adjacent_find(ids); twice != ids.end())
    BadInput(where, "{} name device {} twice", what, *twice);
}

int64_t DeviceCount(const Dims& sizes, Location where) {
  if (std::ssize(sizes) > kMaxRank) BadInput(where, "more than {} dimensions", kMaxRank);
  int64_t count = 1;
  for (const int64_t size : sizes) {
    if (size < 1) BadInput(where, "devices cannot be arranged as {}", ToString(sizes));
    if (size > kMaxDevices / count) BadInput(where, "more than {} devices", kMaxDevices);
    count *= size;
  }
  return count;
}

int64_t DeviceCount(const DeviceIota& iota, Location where) {
  const int64_t count = DeviceCount(iota.sizes, where);
  if (!IsPermutation(iota.permutation, std::ssize(iota.sizes))) {
    BadInput(where, "{} is no order of the dimensions of {}", ToString(iota.permutation),
             ToString(iota.sizes));
  }
  return count;
}

// Splits the axes wherever a part starts or ends, and moves the parts' pieces to the end.
std::pair<DeviceIota, int64_t> WithPartsLast(const Dims& axis_sizes,
                                             std::span<const MeshAxisPart> parts, Location where) {
  const Dims strides = RowMajorStrides(axis_sizes);
  const int64_t devices = Product(axis_sizes);
  // A cut is the count of all that lies on its major side.
  std::set<int64_t> cuts = {1, devices};
  std::vector<std::pair<int64_t, int64_t>> spans;
  for (const auto& [axis, pre_size, part_size] : parts) {
    if (axis < 0 || axis >= std::ssize(axis_sizes))
      BadInput(where, "the mesh has no axis {}", axis);
    const int64_t whole = axis_sizes[axis], size = part_size.value_or(whole);
    if (pre_size < 1 || size < 1 || whole % pre_size != 0 || whole / pre_size % size != 0)
      BadInput(where, "an axis of size {} has no part ({}){}", whole, pre_size, size);
    const int64_t start = devices / (strides[axis] * whole) * pre_size;
    spans.emplace_back(start, start * size);
    cuts.insert({start, start * size});
  }
  const Dims ends(cuts.begin(), cuts.end());
  DeviceIota iota;
  for (size_t i = 1; i < ends.size(); ++i) iota.sizes.push_back(ends[i] / ends[i - 1]);
  Dims inside;
  for (const auto& [start, end] : spans) {
    const int64_t first = PositionOf(ends, start);
    inside = Join(std::move(inside), Sequence(PositionOf(ends, end) - first, first));
  }
  iota.permutation = Join(OtherDims(std::ssize(iota.sizes), inside), inside);
  if (Product(iota.sizes) != devices || iota.permutation.size() != iota.sizes.size())
    BadInput(where, "the axes of these replica groups overlap");
  if (iota.sizes.empty()) return {{{1}, {0}}, 1};
  return {iota, Product(Pick(iota.sizes, inside))};
}

}  // namespace

ReplicaGroups ListedGroups(std::vector<Dims> groups, Location where) {
  Dims ids;
  for (const Dims& group : groups) ids.insert(ids.end(), group.begin(), group.end());
  RequireDistinctDevices(std::move(ids), "the replica groups", where);
  return {.listed = std::move(groups)};
}

ReplicaGroups IotaGroups(int64_t count, int64_t size, DeviceIota iota, Location where) {
  if (DeviceCount(Dims{count, size}, where) != DeviceCount(iota, where))
    BadInput(where, "{} groups of {} cannot be made of {} devices", count, size,
             Product(iota.sizes));
  return {.iota = std::move(iota), .group_size = size};
}

ReplicaGroups MeshGroups(const Mesh& mesh, std::span<const MeshAxisPart> axes, Location where) {
  const int64_t devices = DeviceCount(mesh.axis_sizes, where);
  auto [iota, group_size] = WithPartsLast(mesh.axis_sizes, axes, where);
  if (mesh.device_ids.empty()) return {.iota = std::move(iota), .group_size = group_size};
  if (std::ssize(mesh.device_ids) != devices)
    BadInput(where, "a mesh of {} devices has {} ids", devices, mesh.device_ids.size());
  const Dims ids = Pick(mesh.device_ids, iota.Ids());
  std::vector<Dims> groups;
  for (const int64_t* first = ids.begin(); first != ids.end(); first += group_size)
    groups.emplace_back(first, first + group_size);
  return ListedGroups(std::move(groups), where);
}

Dims DeviceIdsOf(const DeviceIota& iota, Location where) {
  DeviceCount(iota, where);
  return iota.Ids();
}

void RequireValidPairs(const std::vector<Dims>& source_target_pairs, Location where) {
  Dims sources, targets;
  for (const Dims& pair : source_target_pairs) {
    if (pair.size() != 2) BadInput(where, "{} is not a source and a target", ToString(pair));
    sources.push_back(pair[0]);
    targets.push_back(pair[1]);
  }
  RequireDistinctDevices(std::move(sources), "the sources", where);
  RequireDistinctDevices(std::move(targets), "the targets", where);
}

}  // namespace hlorun
