#pragma once

#include <string>

#include "ir/module.h"

namespace hlorun {

// "model.py:12", from an instruction's metadata and the module's stack-frame tables, or else its
// op_name. Empty if it has neither.
std::string SourceOf(const Instruction& x);
// Its op_name, such as "jit(step)/encoder/dot_general", or empty.
std::string ScopeOf(const Instruction& x);
// Both, as far as they are known.
std::string OriginOf(const Instruction& x);

}  // namespace hlorun
