#pragma once

#include "runtime/program.h"

namespace hlorun {

// The interpreter behind the interface of the compiled backends. It takes a HostDevice.
std::unique_ptr<Run> NewInterpretedRun(const Program& program, Device& device);

}  // namespace hlorun
