#pragma once

#include <functional>
#include <map>

#include "ir/module.h"

namespace hlorun {

// For a file that holds more than one static module.
struct ReadOptions {
  std::string function;                  // the entry; empty for the file's own
  std::map<std::string, int64_t> sizes;  // the values of symbolic ones
  bool prefers_gpu = false;              // of an export's platforms
  // The shapes of the values that the user gives, for the parameters of a module that has nothing
  // else. It is asked only if some of their sizes are not known.
  std::function<std::vector<std::optional<Shape>>(const Module&)> given_shapes;
};

}  // namespace hlorun
