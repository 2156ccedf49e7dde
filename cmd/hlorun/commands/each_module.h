// Without --check: takes each file, each function of a dump folder, or with --split-input-file each
// part of a file, and shows what came of it.
#pragma once

#include "flags.h"

namespace hlorun {

std::vector<JobResult> ServeEachModule(const Flags& flags);

}  // namespace hlorun
