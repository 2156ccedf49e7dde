#pragma once

#include <functional>
#include <string>

namespace hlorun {

// Whether the user's shell command ends with status 0 in time, given the path of a file that
// `write` makes. No process that it started and no file outlives the call, even if hlorun is
// interrupted.
bool IsInteresting(const std::string& command, double timeout_seconds,
                   const std::function<void(const std::string& path)>& write);

}  // namespace hlorun
