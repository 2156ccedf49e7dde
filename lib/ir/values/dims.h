// Lists of dimension sizes, dimension numbers and indices.
#pragma once

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <string>

#include "support/arithmetic.h"

namespace hlorun {

using Dims = absl::InlinedVector<int64_t, 6>;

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
