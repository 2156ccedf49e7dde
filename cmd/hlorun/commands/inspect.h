// --print-values and --find-nan: look at what the interpreter computes on the way.
#pragma once

#include "harness/inputs/inputs.h"

namespace hlorun {

struct InspectOptions {
  std::optional<std::string> names;  // a pattern for those whose values are printed
  bool finds_nan = false;

  bool is_asked() const { return names || finds_nan; }
};

void Inspect(Job& job, Inputs inputs, const InspectOptions& options, bool abridges);

}  // namespace hlorun
