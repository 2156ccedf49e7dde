#pragma once

#include "runtime/program.h"

namespace hlorun {

// Whether the entry does nothing but give its parameters to one call on devices.
bool OnlyCallsDevices(const Module& module);

// A run of such a module, in one process. It needs no whole array on any device: its buffers are
// the pieces of device 0, then those of device 1 and so on, each uploaded straight to its card.
std::unique_ptr<Run> NewStackedRun(const Program& program, Device& device);

}  // namespace hlorun
