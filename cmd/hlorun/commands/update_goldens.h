// --update-goldens: as --check, but rewrites what the cases expect.
#pragma once

#include "flags.h"

namespace hlorun {

std::vector<JobResult> UpdateGoldens(const Flags& flags);

}  // namespace hlorun
