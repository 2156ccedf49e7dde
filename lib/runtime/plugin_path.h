#pragma once

#include <optional>
#include <string>

namespace hlorun {

// For `pjrt:xla`, which is XLA's plug-in for the CPU wherever pip has put it.
inline constexpr std::string_view kXlaPlugin = "xla";

// The absolute path of the library, from that name, from its own path, or from the folder of its
// wheel. Fails with status 4.
std::string PluginPath(const std::string& given);

}  // namespace hlorun
