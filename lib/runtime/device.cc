#include "runtime/device.h"

namespace hlorun {

std::optional<Backend> Backend::Named(std::string_view name) {
  if (const auto* own = std::ranges::find(kOwnNames, name); own != kOwnNames.end())
    return static_cast<Kind>(own - kOwnNames.begin());
  if (!name.starts_with(kPluginPrefix) || name == kPluginPrefix) return std::nullopt;
  Backend plugin = kCpu;
  plugin.kind = kPlugin;
  plugin.name = name;
  return plugin;
}

}  // namespace hlorun
