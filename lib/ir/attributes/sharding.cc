#include "ir/attributes/sharding.h"

#include <algorithm>

#include "support/arithmetic.h"

namespace hlorun {

bool Sharding::Gives(const Dims& whole, const Dims& piece) const {
  if (is_replicated() || tiles.size() != whole.size()) return is_replicated() && whole == piece;
  Dims sizes;
  std::ranges::transform(whole, tiles, std::back_inserter(sizes),
                         [](int64_t size, int64_t count) { return CeilDiv(size, count); });
  return sizes == piece;
}

std::optional<Sharding> Sharding::Coarsened(const Dims& counts) const {
  if (Product(counts) == 1) return Sharding{counts};
  if (counts.size() != tiles.size()) return std::nullopt;
  Dims merged;
  for (size_t d = 0; d < tiles.size(); ++d) {
    if (tiles[d] % counts[d] != 0) return std::nullopt;
    merged.push_back(tiles[d] / counts[d]);
  }
  Sharding coarse{counts, std::vector(copies.size() * Product(merged), Dims(Product(counts)))};
  for (int64_t tile = 0; tile < Product(tiles); ++tile) {
    Dims major = Unflatten(tile, tiles), minor = major;
    for (size_t d = 0; d < tiles.size(); ++d) {
      major[d] /= merged[d];
      minor[d] %= merged[d];
    }
    for (size_t copy = 0; copy < copies.size(); ++copy)
      coarse.copies[copy * Product(merged) + Flatten(minor, merged)][Flatten(major, counts)] =
          copies[copy][tile];
  }
  return coarse;
}

std::vector<Dims> Sharding::Starts(const Dims& piece, int64_t devices) const {
  std::vector<Dims> starts(devices, Dims(piece.size()));
  for (int64_t tile = 0; tile < Product(tiles) && !is_replicated(); ++tile) {
    Dims start = Unflatten(tile, tiles);
    std::ranges::transform(start, piece, start.begin(), std::multiplies());
    for (const Dims& copy : copies) starts[copy[tile]] = start;
  }
  return starts;
}

}  // namespace hlorun
