#pragma once

#include <string>

#include "ir/attributes.h"

namespace hlorun {

// Appends ", name=value" for each field that is required or not at its default.
void AppendAttributes(const Attributes& attributes, std::string& text);

}  // namespace hlorun
