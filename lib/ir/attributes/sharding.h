// How an array is cut among devices.
#pragma once

#include <optional>
#include <vector>

#include "ir/values/dims.h"

namespace hlorun {

struct Sharding {
  Dims tiles;  // how many along each dimension
  // Each lists the devices that between them hold one copy, tile by tile in row-major order. With
  // none, each device has the whole array.
  std::vector<Dims> copies;

  bool is_replicated() const { return Product(tiles) == 1; }
  int64_t device_count() const { return std::ssize(copies) * Product(tiles); }
  // Whether it cuts `whole` into pieces of this size, the last ones padded.
  bool Gives(const Dims& whole, const Dims& piece) const;
  // The same with `counts` tiles, each of them several of its own, if those divide evenly. A region
  // that is partly manual is cut along only the leading axes of each dimension.
  std::optional<Sharding> Coarsened(const Dims& counts) const;
  // Where each device's piece starts.
  std::vector<Dims> Starts(const Dims& piece, int64_t devices) const;

  bool operator==(const Sharding&) const = default;
};

}  // namespace hlorun
