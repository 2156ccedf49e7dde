// Which parameter a name from the user, or from a file of arrays, stands for.
#pragma once

#include <string>
#include <vector>

#include "ir/module.h"

namespace hlorun {

// JAX calls `params['h.0.w']` `params__h_0_w__.1`, and a checkpoint may call it `model.h.0.w`. So
// names are compared word by word, and failing that by their last words.
class ParameterNames {
 public:
  explicit ParameterNames(const Module& module);

  // All that fit equally well.
  Dims Matching(const std::string& name) const;
  // The same for a name or a number. Fails with status 2 unless there is just one.
  int64_t Only(const std::string& name) const;

 private:
  using Words = std::vector<std::string>;

  const Module& module_;
  std::vector<Words> words_;  // by parameter
};

}  // namespace hlorun
