#pragma once

#include <string>

#include "ir/module.h"

namespace hlorun {

// Appends ", name=value" for each field that is required or not at its default.
void AppendAttributes(const Attributes& attributes, std::string& text);
void AppendAttributes(const ModuleConfig& config, std::string& text);

}  // namespace hlorun
