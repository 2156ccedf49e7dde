// What a module expects of its inputs, judged by how it uses them.
#pragma once

#include <optional>
#include <vector>

#include "ir/module.h"

namespace hlorun {

struct Domain {
  std::optional<Scalar> only_value;      // a reduction's initial value is its identity
  std::optional<int64_t> largest_index;  // an index stays in range
  bool is_positive = false;              // for log, sqrt, a divisor and the like
  int64_t fan_in = 1;                    // weights are scaled so that deep models stay finite

  void Merge(const Domain& other);
};

// For each parameter, a domain for each leaf.
std::vector<std::vector<Domain>> InputDomains(const Module& module);

}  // namespace hlorun
