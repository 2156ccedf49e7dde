#pragma once

#include "harness/experiment.h"

namespace hlorun {

// Why `actual`, which `experiment` gave, is not `reference`: rounding, a result that the semantics
// leave open, a pass, or a kernel.
std::string Explain(const Experiment& experiment, const Module& module, const Arguments& arguments,
                    const Literal& actual, const Literal& reference);

}  // namespace hlorun
