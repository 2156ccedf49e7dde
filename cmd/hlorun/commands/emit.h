// --emit: prints a stage of the compilation, and stops.
#pragma once

#include "commands/run.h"

namespace hlorun {

void Emit(Job& job, Stage stage, const RunOptions& options);

}  // namespace hlorun
