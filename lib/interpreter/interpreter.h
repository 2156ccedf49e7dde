// The reference backend: each op evaluated from its definition, in plain C++ that shares no
// arithmetic or indexing with the code generators. Floats are computed as doubles and rounded once.
#pragma once

#include <span>

#include "ir/host_state.h"
#include "ir/module.h"

namespace hlorun {

// The computation must not mix precisions or have dynamic dimensions; passes remove both.
Literal Interpret(const Computation& computation, std::span<const Literal> arguments,
                  HostState& host);

// One instruction that has no side effect, given the values of its operands.
Literal Interpret(const Instruction& instruction, std::span<const Literal> operands);

}  // namespace hlorun
