#pragma once

#include "runtime/program.h"

namespace hlorun {

// The interpreter behind the interface of the compiled backends. Its runs take a HostDevice.
std::unique_ptr<const Program> MakeInterpretedProgram(LoweredModule lowered);

}  // namespace hlorun
