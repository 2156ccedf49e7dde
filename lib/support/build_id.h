#pragma once

#include <string_view>

namespace hlorun {

// The linker's hash of this program's contents, as bytes. Empty if it was linked without one.
std::string_view BuildId();

}  // namespace hlorun
