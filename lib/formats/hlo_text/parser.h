#pragma once

#include <memory>

#include "ir/module.h"

namespace hlorun {

// Reads HLO text and verifies it. Fails with status 2 at the first thing that is wrong.
std::unique_ptr<Module> ParseModule(std::shared_ptr<const Source> source);
inline std::unique_ptr<Module> ParseModule(Source source) {
  return ParseModule(std::make_shared<const Source>(std::move(source)));
}

}  // namespace hlorun
