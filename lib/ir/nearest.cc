#include "ir/nearest.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace hlorun {

std::string Nearest(const std::string& word, const std::vector<std::string>& names) {
  return std::ranges::min(names, {}, [&](const std::string& name) {
    std::vector<size_t> edits(name.size() + 1);
    std::iota(edits.begin(), edits.end(), 0);
    for (const char letter : word) {
      for (size_t i = 0, diagonal = edits[0]++; i < name.size(); ++i) {
        diagonal = std::exchange(edits[i + 1], std::min({edits[i] + 1, edits[i + 1] + 1,
                                                         diagonal + (letter == name[i] ? 0 : 1)}));
      }
    }
    return edits.back();
  });
}

}  // namespace hlorun
