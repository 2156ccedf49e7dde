#pragma once

#include "harness/experiment.h"

namespace hlorun {

// What `x` has that lets it give other values than `value`. Empty if the semantics allow just one
// result, but for rounding.
std::string_view WhatIsLeftOpen(const Instruction& x, std::span<const Literal> operands,
                                const Literal& value);

}  // namespace hlorun
