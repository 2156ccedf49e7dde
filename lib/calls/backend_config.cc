#include "calls/backend_config.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include "formats/reading/scanner.h"

namespace hlorun::calls {
namespace {

std::string Normalized(std::string_view key) {
  std::string plain = absl::AsciiStrToLower(std::string(key));
  std::erase(plain, '_');
  return plain;
}

void ReadValue(Scanner& scanner, const std::string& key,
               std::map<std::string, std::vector<std::string>>& values) {
  const Scanner::Nested nested(scanner);
  const auto word = [&] {
    return scanner.Peek() == '"' ? scanner.Quoted() : scanner.Name("a value");
  };
  if (scanner.Try('{')) {
    scanner.List('}', [&] {
      const std::string inner = Normalized(word());
      if (!scanner.Try('=')) scanner.Expect(':');
      // Attention has several products, whose dimensions have the same names.
      const bool is_qualified = key.starts_with("bmm");
      ReadValue(scanner, is_qualified ? fmt::format("{}.{}", key, inner) : inner, values);
    });
  } else if (scanner.Try('[')) {
    scanner.List(']', [&] { ReadValue(scanner, key, values); });
  } else {
    values[key].emplace_back(word());
    if (scanner.Try(':')) scanner.Name("a type");
  }
}

}  // namespace

BackendConfig::BackendConfig(std::string bytes) {
  const Source source{"backend_config", std::move(bytes)};
  try {
    Scanner scanner(source);
    if (!scanner.AtEnd()) ReadValue(scanner, "", values_);
    if (!scanner.AtEnd()) scanner.Expected("the end of the configuration");
  } catch (const Error& error) {
    throw RefusedConfig{ExitStatus::kBadInput,
                        fmt::format("cannot read this call's configuration:\n{}", error.what())};
  }
}

bool BackendConfig::IsTrue(const std::string& key) const {
  const std::vector<std::string> words = Words(key);
  return !words.empty() && words[0] == "true";
}

double BackendConfig::Number(const std::string& key, std::optional<double> fallback) const {
  const std::vector<std::string> words = Words(key);
  if (words.empty()) {
    if (fallback) return *fallback;
    throw RefusedConfig{ExitStatus::kBadInput, fmt::format("backend_config lacks {}", key)};
  }
  double number = 0;
  if (words.size() > 1 || !absl::SimpleAtod(words[0], &number)) Refuse(key);
  return number;
}

Dims BackendConfig::Integers(const std::string& key) const {
  Dims list;
  for (const std::string& word : Words(key)) {
    if (!absl::SimpleAtoi(word, &list.emplace_back())) Refuse(key);
  }
  return list;
}

char BackendConfig::Letter(const std::string& key, std::string_view letters) const {
  const double code = Number(key);
  const auto* found =
      std::ranges::find(letters, code, [](char letter) -> double { return letter; });
  if (found == letters.end()) Refuse(key);
  return *found;
}

size_t BackendConfig::Choice(const std::string& key, std::span<const std::string_view> names,
                             size_t position, std::string_view prefix) const {
  const std::vector<std::string> words = Words(key);
  if (position >= words.size()) return 0;
  for (size_t i = 0; i < names.size(); ++i) {
    if (words[position] == std::to_string(i) ||
        absl::EqualsIgnoreCase(words[position], fmt::format("{}{}", prefix, names[i])))
      return i;
  }
  Refuse(key);
}

std::vector<std::string> BackendConfig::Words(const std::string& key) const {
  const auto found = values_.find(Normalized(key));
  return found == values_.end() ? std::vector<std::string>() : found->second;
}

void BackendConfig::Refuse(const std::string& key) const {
  throw RefusedConfig{ExitStatus::kBadInput, fmt::format("backend_config has the invalid {} '{}'",
                                                         key, fmt::join(Words(key), ", "))};
}

void RefuseFeature(std::string_view feature) {
  throw RefusedConfig{ExitStatus::kUnsupported,
                      fmt::format("custom-call with {} is not supported", feature)};
}

}  // namespace hlorun::calls
