#pragma once

#include <string>
#include <string_view>

namespace hlorun {

// Text that stays text inside XML or HTML, whatever bytes it had.
std::string Escaped(std::string_view text);

}  // namespace hlorun
