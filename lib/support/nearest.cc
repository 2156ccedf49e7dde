#include "support/nearest.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace hlorun {
namespace {

size_t EditDistance(std::string_view word, std::string_view name) {
  std::vector<size_t> edits(name.size() + 1);
  std::iota(edits.begin(), edits.end(), 0);
  for (const char letter : word) {
    for (size_t i = 0, diagonal = edits[0]++; i < name.size(); ++i) {
      diagonal = std::exchange(edits[i + 1], std::min({edits[i] + 1, edits[i + 1] + 1,
                                                       diagonal + (letter == name[i] ? 0 : 1)}));
    }
  }
  return edits.back();
}

constexpr size_t kLongestCompared = 100;

}  // namespace

std::string Nearest(std::string_view word, const std::vector<std::string>& names) {
  word = word.substr(0, kLongestCompared);
  return std::ranges::min(names, {},
                          [&](const std::string& name) { return EditDistance(word, name); });
}

std::optional<std::string> CloseMatch(std::string_view word,
                                      const std::vector<std::string>& names) {
  if (names.empty() || word.size() > kLongestCompared) return std::nullopt;
  const size_t most_edits = word.size() > 5 ? 2 : 1;
  std::string nearest = Nearest(word, names);
  return EditDistance(word, nearest) <= most_edits ? std::optional(std::move(nearest))
                                                   : std::nullopt;
}

}  // namespace hlorun
