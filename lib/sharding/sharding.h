// How an array is cut among devices, from any of the ways in which XLA and Shardy write that.
#pragma once

#include "ir/module.h"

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

// Both give one for each leaf, or none if `x` does not say. What is not valid fails with status 2.
// From `sharding=`.
std::vector<Sharding> ShardingsOf(const Instruction& x);
// From this frontend attribute of Shardy's, over the meshes that `module` names.
std::vector<Sharding> ShardyShardingsOf(const Module& module, const Instruction& x,
                                        std::string_view key);

// Without any quotes and escapes. Empty if there is none.
std::string FrontendAttribute(std::string_view attributes, std::string_view key);

}  // namespace hlorun
