// Follows the NaNs and infinities of a result back to where they were made.
#pragma once

#include "harness/experiment.h"

namespace hlorun {

struct NanFinding {
  // The report on the first NaN that reaches an output, whether an instruction makes it or it comes
  // in. With none, on the first infinity that is made from finite numbers and reaches one.
  std::string reaching_output;
  std::string first_made;  // the first instruction to make either, wherever that goes
};

NanFinding FindNan(const Experiment& experiment, const Module& module, const Arguments& arguments);

}  // namespace hlorun
