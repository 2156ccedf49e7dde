#include "harness/inputs/parameter_names.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/ranges.h>

#include <utility>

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

// The words from the one at `first` on.
std::string KeyOf(const std::vector<std::string>& words, size_t first = 0) {
  return fmt::to_string(fmt::join(words | std::views::drop(first), " "));
}

}  // namespace

ParameterNames::ParameterNames(const Module& module) : parameters_(module.entry->parameters()) {
  for (int64_t i = 0; i < std::ssize(parameters_); ++i) {
    const std::string scope = ScopeOf(*parameters_[i]);
    const std::vector<std::string> words = WordsOf(scope.empty() ? Stem(NameOf(i)) : scope);
    by_name_[NameOf(i)].push_back(i);
    by_stem_[Stem(NameOf(i))].push_back(i);
    by_words_[KeyOf(words)].push_back(i);
    by_words_of_name_[KeyOf(WordsOf(NameOf(i)))].push_back(i);
    for (size_t first = 1; first < words.size(); ++first)
      (first == 1 ? by_path_ : by_last_words_)[KeyOf(words, first)].push_back(i);
  }
}

std::span<const int64_t> ParameterNames::Matching(const std::string& name) const {
  const std::vector<std::string> words = WordsOf(name);
  const auto in = [](const Index& index, const std::string& key) {
    const auto found = index.find(key);
    return found != index.end() ? std::span<const int64_t>(found->second)
                                : std::span<const int64_t>();
  };
  const std::string key = KeyOf(words);
  const std::span<const int64_t> by_stem = in(by_stem_, name), by_words = in(by_words_, key);
  for (const auto found :
       {in(by_name_, name), by_stem.size() >= by_words.size() ? by_stem : by_words,
        in(by_path_, key), in(by_last_words_, key)}) {
    if (!found.empty()) return found;
  }
  // The name has more words in front. One word alone would be too little to go by.
  for (size_t first = 1; first + 1 < words.size(); ++first) {
    if (const auto found = in(by_path_, KeyOf(words, first)); !found.empty()) return found;
  }
  return name.find('[') != std::string::npos ? in(by_words_of_name_, key)
                                             : std::span<const int64_t>();
}

std::string ParameterNames::Advice() const {
  if (parameters_.empty()) return "the module has no parameters";
  const auto is_unnamed = [](const Instruction* x) {
    const std::string name = absl::AsciiStrToLower(x->name);
    return ScopeOf(*x).empty() && name.starts_with("arg") &&
           name.find_first_not_of("_.0123456789", 3) == std::string::npos;
  };
  if (std::ranges::all_of(parameters_, is_unnamed))
    return "the module's parameters have no names, which jax's as_text(debug_info=True) gives them";
  const std::string scope = ScopeOf(*parameters_[0]);
  return "the first parameter is " + (scope.empty() ? NameOf(0) : scope);
}

int64_t ParameterNames::OfName(const std::string& name) const {
  const std::span<const int64_t> found = Matching(name);
  if (found.empty()) {
    std::vector<std::string> names;
    for (const Instruction* parameter : parameters_) names.push_back(parameter->name);
    BadInput({}, "--set: no parameter is named {}; the nearest is {}, and {}", name,
             Nearest(name, names), Advice());
  }
  if (found.size() > 1)
    BadInput({}, "--set: {} could be {} or {}", name, NameOf(found[0]), NameOf(found[1]));
  return found[0];
}

int64_t ParameterNames::OfNameOrNumber(const std::string& name) const {
  if (parameters_.empty()) BadInput({}, "--set names {}, but the module has no parameters", name);
  int64_t number = 0;
  if (!absl::SimpleAtoi(name, &number)) return OfName(name);
  if (number < 0 || number >= std::ssize(parameters_)) {
    BadInput({}, "--set names parameter {}, but those of the module are 0 to {}", number,
             parameters_.size() - 1);
  }
  return number;
}

int64_t ParameterNames::OfArray(const std::string& name, std::string_view file) const {
  const int64_t named = OfName(name);
  if (uint64_t number = 0; absl::SimpleAtoi(name, &number) && number < parameters_.size() &&
                           std::cmp_not_equal(number, named)) {
    BadInput(
        {},
        "the array {0} in {1} could be parameter {2} ({3}) by its name, or parameter {0} ({4}) "
        "by its number; give the arrays their parameters' whole names",
        name, file, named, NameOf(named), parameters_[number]->name);
  }
  return named;
}

}  // namespace hlorun
