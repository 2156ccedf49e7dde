#pragma once

#include <string>

namespace hlorun {

// A Markdown table of how each backend runs each op, made from the op table.
std::string OpSupportTable();

}  // namespace hlorun
