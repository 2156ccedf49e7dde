// --emit: prints a stage of the compilation, and stops.
#pragma once

#include "request.h"

namespace hlorun {

void Emit(Job& job, Module& module, const Request& request);

}  // namespace hlorun
