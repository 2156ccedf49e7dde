#pragma once

#include <memory>

#include "ir/module.h"

namespace hlorun {

// Reads HLO text and verifies it. Fails with status 2 at the first thing that is wrong.
std::unique_ptr<Module> ParseModule(Source source);

}  // namespace hlorun
