// Lists of dimension sizes, dimension numbers and indices.
#pragma once

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <string>

namespace hlorun {

using Dims = absl::InlinedVector<int64_t, 6>;

constexpr int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t RoundUp(int64_t a, int64_t b) { return CeilDiv(a, b) * b; }

// For counts of bytes. The cap is beyond any machine, and leaves room for a few plain additions.
constexpr int64_t CappedSum(int64_t a, int64_t b) { return std::min(a + b, int64_t{1} << 58); }

// The powers of two on either side of a count.
constexpr int64_t CeilPowerOfTwo(int64_t count) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(count)));
}
constexpr int64_t FloorPowerOfTwo(int64_t count) {
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::max<int64_t>(count, 1))));
}

inline int64_t Product(const Dims& sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies());
}

inline bool Contains(const Dims& list, int64_t value) {
  return std::ranges::find(list, value) != list.end();
}

inline int64_t PositionOf(const Dims& list, int64_t value) {
  return std::ranges::find(list, value) - list.begin();
}

// list[positions[0]], list[positions[1]], ...
template <typename List>
List Pick(const List& list, const Dims& positions) {
  List picked;
  for (const int64_t position : positions) picked.push_back(list[position]);
  return picked;
}

// The reverse of Pick: list[positions[i]] = values[i].
template <typename List>
void Place(List& list, const Dims& positions, const List& values) {
  for (size_t i = 0; i < positions.size(); ++i) list[positions[i]] = values[i];
}

template <typename List, typename... Lists>
List Join(List first, const Lists&... rest) {
  (first.insert(first.end(), rest.begin(), rest.end()), ...);
  return first;
}

// `count` consecutive numbers.
Dims Sequence(int64_t count, int64_t first = 0);
// The numbers below `rank` that are not in `taken`, ascending.
Dims OtherDims(int64_t rank, const Dims& taken);
Dims InversePermutation(const Dims& permutation);
bool IsIdentity(const Dims& permutation);
bool IsPermutation(const Dims& list, int64_t rank);
Dims RowMajorStrides(const Dims& sizes);
Dims Unflatten(int64_t position, const Dims& sizes);
int64_t Flatten(const Dims& index, const Dims& sizes);
// Steps `index` in row-major order. Returns false, with `index` back at zero, after the last.
bool NextIndex(Dims& index, const Dims& sizes);

// "{1,2,3}"
std::string ToString(const Dims& list);

}  // namespace hlorun
