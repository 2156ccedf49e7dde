#include "ir/values/dims.h"

#include <fmt/format.h>

namespace hlorun {

Dims Sequence(int64_t count, int64_t first) {
  Dims numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

Dims OtherDims(int64_t rank, const Dims& taken) {
  Dims others;
  for (int64_t d = 0; d < rank; ++d) {
    if (!Contains(taken, d)) others.push_back(d);
  }
  return others;
}

Dims InversePermutation(const Dims& permutation) {
  Dims inverse(permutation.size());
  Place(inverse, permutation, Sequence(std::ssize(permutation)));
  return inverse;
}

bool IsIdentity(const Dims& permutation) {
  return permutation == Sequence(std::ssize(permutation));
}

bool IsPermutation(const Dims& list, int64_t rank) {
  return std::ssize(list) == rank && OtherDims(rank, list).empty();
}

Dims RowMajorStrides(const Dims& sizes) {
  Dims strides(sizes.size(), 1);
  for (int64_t d = std::ssize(sizes) - 1; d > 0; --d) strides[d - 1] = strides[d] * sizes[d];
  return strides;
}

Dims Unflatten(int64_t position, const Dims& sizes) {
  Dims index(sizes.size());
  for (int64_t d = std::ssize(sizes) - 1; d >= 0 && position > 0; --d) {
    index[d] = position % sizes[d];
    position /= sizes[d];
  }
  return index;
}

int64_t Flatten(const Dims& index, const Dims& sizes) {
  int64_t position = 0;
  for (size_t d = 0; d < sizes.size(); ++d) position = position * sizes[d] + index[d];
  return position;
}

bool NextIndex(Dims& index, const Dims& sizes) {
  for (int64_t d = std::ssize(sizes) - 1; d >= 0; --d) {
    if (++index[d] < sizes[d]) return true;
    index[d] = 0;
  }
  return false;
}

std::string ToString(const Dims& list) { return fmt::format("{{{}}}", fmt::join(list, ",")); }

}  // namespace hlorun
