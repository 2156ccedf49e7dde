#pragma once

#include <optional>
#include <vector>

#include "ir/values/literal.h"

namespace hlorun {

// What a snapshot, or a file of literals from run_hlo_module, holds of one run.
struct Recording {
  std::optional<std::vector<Literal>> arguments;
  std::optional<Literal> result, reference_result;
  int64_t device_count = 1;  // the arguments are those of the first
  bool is_from_gpu = false;

  // A runtime may record a lone array as a tuple of it, so only the arrays count.
  std::vector<Literal> ResultArrays() const {
    std::vector<Literal> arrays = result.value().Leaves();
    std::erase_if(arrays, [](const Literal& leaf) { return !leaf.shape().is_array(); });
    return arrays;
  }
};

}  // namespace hlorun
