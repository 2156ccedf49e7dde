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

}  // namespace hlorun
