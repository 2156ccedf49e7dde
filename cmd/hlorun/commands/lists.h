// --list-passes and --list-stages.
#pragma once

#include "runtime/device.h"

namespace hlorun {

std::string PassList();
std::string StageList(const Backend& backend);

}  // namespace hlorun
