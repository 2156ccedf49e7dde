#pragma once

#include <string>
#include <vector>

namespace hlorun {

// The name that the fewest edits turn `word` into, for a message about a misspelling.
std::string Nearest(const std::string& word, const std::vector<std::string>& names);

}  // namespace hlorun
