#pragma once

#include "harness/experiment.h"

namespace hlorun {

// Why `actual`, which `experiment` gave, is not `reference`: rounding, a result that the semantics
// leave open, a pass, or a kernel. Any bounds in `tolerance` are set aside for the module's noise.
std::string Explain(const Experiment& experiment, const Module& module, const Arguments& arguments,
                    const Tolerance::Request& tolerance, const Literal& actual,
                    const Literal& reference);

}  // namespace hlorun
