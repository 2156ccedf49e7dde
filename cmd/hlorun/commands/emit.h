// --emit: prints a stage of the compilation, and stops.
#pragma once

#include "harness/job.h"

namespace hlorun {

// An empty `path` is standard output.
void Emit(Job& job, Stage stage, const std::string& path);

}  // namespace hlorun
