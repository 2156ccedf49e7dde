#include "ir/attributes/collectives.h"

namespace hlorun {

Dims DeviceIota::Ids() const {
  const Dims transposed = Pick(sizes, permutation),
             strides = Pick(RowMajorStrides(sizes), permutation);
  Dims ids, index(sizes.size());
  do {
    ids.push_back(std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0}));
  } while (NextIndex(index, transposed));
  return ids;
}

std::vector<Dims> ReplicaGroups::Listed() const {
  if (!is_iota()) return listed;
  const Dims ids = iota.Ids();
  std::vector<Dims> groups;
  for (const int64_t* first = ids.begin(); first != ids.end(); first += group_size)
    groups.emplace_back(first, first + group_size);
  return groups;
}

}  // namespace hlorun
