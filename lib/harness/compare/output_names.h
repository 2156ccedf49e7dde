#pragma once

#include <string>

#include "ir/module.h"

namespace hlorun {

// What a report calls the leaves of a result: by JAX's path for each, or else by the op_name of the
// instruction that makes it. The number is there for --ignore-outputs.
class OutputNames {
 public:
  // For arrays that have only numbers.
  OutputNames() = default;
  explicit OutputNames(const Module& module);

  std::string Of(int64_t leaf) const;
  // The first few.
  std::string Of(const Dims& leaves) const;

 private:
  bool is_lone_ = false;
  std::vector<std::string> names_;
};

}  // namespace hlorun
