#pragma once

#include <string>

#include "ir/module.h"

namespace hlorun {

// HLO text that reads back as the same module, here and in XLA.
std::string ToString(const Module& module);

}  // namespace hlorun
