#pragma once

#include <absl/container/node_hash_map.h>

#include <vector>

#include "ir/values/shape.h"

namespace hlorun {

// Goes between a tuple's elements and its leaves without counting them each time, which for a wide
// tuple would take quadratic time. It knows a shape by its address.
class LeafIndex {
 public:
  // How many leaves come before `element`, which may be one past the last.
  int64_t FirstLeafOf(const Shape& tuple, int64_t element) { return StartsOf(tuple)[element]; }
  int64_t ElementOf(const Shape& tuple, int64_t leaf);

 private:
  const std::vector<int64_t>& StartsOf(const Shape& tuple);

  absl::node_hash_map<const Shape*, std::vector<int64_t>> starts_;
};

}  // namespace hlorun
