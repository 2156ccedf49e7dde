#pragma once

#include <span>

#include "codegen/buffers/program.h"

namespace hlorun::codegen {

// Places the arena's buffers so that no two which are in use at once overlap. Returns its size.
int64_t LayOutArena(std::span<Buffer> buffers, const ProgramOptions& options);

}  // namespace hlorun::codegen
