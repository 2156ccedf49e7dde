#include "harness/inputs/parameter_names.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/ranges.h>

#include "harness/metadata.h"
#include "support/nearest.h"

namespace hlorun {
namespace {

std::vector<std::string> WordsOf(std::string name) {
  std::ranges::replace_if(name, [](char c) { return !absl::ascii_isalnum(c); }, ' ');
  return absl::StrSplit(name, ' ', absl::SkipEmpty());
}

// Less the number that makes it unique.
std::string Stem(const std::string& name) {
  const size_t dot = name.find_last_not_of("0123456789");
  return dot != std::string::npos && name[dot] == '.' ? name.substr(0, dot) : name;
}

bool EndsWith(std::span<const std::string> words, std::span<const std::string> last) {
  return !last.empty() && words.size() >= last.size() &&
         std::ranges::equal(words.last(last.size()), last);
}

}  // namespace

ParameterNames::ParameterNames(const Module& module) : module_(module) {
  for (const Instruction* parameter : module.entry->parameters()) {
    const std::string scope = ScopeOf(*parameter);
    words_.push_back(WordsOf(scope.empty() ? Stem(parameter->name) : scope));
  }
}

Dims ParameterNames::Matching(const std::string& name) const {
  const Words words = WordsOf(name);
  // The first word of a parameter's is that of the function's argument, which no file knows.
  const auto closeness = [&](int64_t i) -> size_t {
    const std::string& own = module_.entry->parameters()[i]->name;
    const std::span<const std::string> path =
        std::span(words_[i]).subspan(words_[i].empty() ? 0 : 1);
    if (own == name) return words.size() + 3;
    if (Stem(own) == name || words_[i] == words) return words.size() + 2;
    if (std::ranges::equal(path, words)) return words.size() + 1;
    return EndsWith(words_[i], words)                 ? words.size()
           : path.size() > 1 && EndsWith(words, path) ? path.size()
                                                      : 0;
  };
  Dims best;
  size_t closest = 1;
  for (int64_t i = 0; i < std::ssize(words_); ++i) {
    const size_t own = closeness(i);
    if (own > closest) best.clear();
    if (own >= closest) best.push_back(i);
    closest = std::max(closest, own);
  }
  return best;
}

int64_t ParameterNames::Only(const std::string& name) const {
  std::vector<std::string> names;
  for (const Instruction* parameter : module_.entry->parameters()) names.push_back(parameter->name);
  if (names.empty()) BadInput({}, "--set names {}, but the module has no parameters", name);
  if (int64_t number = 0; absl::SimpleAtoi(name, &number)) {
    if (number < 0 || number >= std::ssize(names))
      BadInput({}, "--set names parameter {}, but those of the module are 0 to {}", number,
               names.size() - 1);
    return number;
  }
  const Dims found = Matching(name);
  if (found.empty())
    BadInput({}, "--set: no parameter is named {}; the nearest is {}", name, Nearest(name, names));
  if (found.size() > 1)
    BadInput({}, "--set: {} could be {} or {}", name, names[found[0]], names[found[1]]);
  return found[0];
}

}  // namespace hlorun
