// For messages about a misspelling.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hlorun {

// The name that the fewest edits turn `word` into.
std::string Nearest(std::string_view word, const std::vector<std::string>& names);
// The same, if a slip of the hand could explain those edits.
std::optional<std::string> CloseMatch(std::string_view word, const std::vector<std::string>& names);

}  // namespace hlorun
