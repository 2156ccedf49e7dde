#include "ir/values/leaf_index.h"

namespace hlorun {

int64_t LeafIndex::ElementOf(const Shape& tuple, int64_t leaf) {
  const std::vector<int64_t>& starts = StartsOf(tuple);
  return std::ranges::upper_bound(starts, leaf) - starts.begin() - 1;
}

const std::vector<int64_t>& LeafIndex::StartsOf(const Shape& tuple) {
  std::vector<int64_t>& starts = starts_[&tuple];
  if (starts.empty()) {
    starts.push_back(0);
    for (const Shape& element : tuple.elements)
      starts.push_back(starts.back() + element.LeafCount());
  }
  return starts;
}

}  // namespace hlorun
