// The part that each parameter plays in a neural network, judged by how the module uses it. Goldens
// depend on the answers, so they must not change from one release to the next.
#pragma once

#include <vector>

#include "ir/module.h"

namespace hlorun {

struct ModelRole {
  bool is_positive = false;  // a variance, a second moment or a count of steps
  bool is_scale = false;     // it multiplies a larger array
  bool is_offset = false;    // it is added to one
  // Of a factor in its first product: how many terms that sums, or 1 if the other is the weight.
  int64_t fan_in = 0;
  int64_t attenuation = 1;  // of the other factor's mean square, by a ReLU or the like
};

// For each parameter, a role for each leaf.
std::vector<std::vector<ModelRole>> ModelRoles(const Module& module);

}  // namespace hlorun
