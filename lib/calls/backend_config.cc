#include "calls/backend_config.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include "formats/stablehlo/tokens.h"

namespace hlorun::calls {
namespace {

std::string Normalized(std::string_view key) {
  std::string plain = absl::AsciiStrToLower(std::string(key));
  std::erase(plain, '_');
  return plain;
}

bool OnlyGroupsKeys(std::string_view section) {
  static constexpr auto kSections =
      Spelled("", "cudnnconvbackendconfig", "cudnnfmhabackendconfig", "customcallbackendconfig",
              "dotdimensionnumbers", "gemmbackendconfig", "precisionconfig");
  return std::ranges::find(kSections, Normalized(section)) != kSections.end();
}

[[noreturn]] void RefuseMissing(const std::string& key) {
  throw RefusedConfig{ExitStatus::kBadInput, fmt::format("backend_config lacks {}", key)};
}

}  // namespace

BackendConfig::BackendConfig(std::string bytes) {
  try {
    ReadText(std::move(bytes));
    // XLA's GPU passes move a call's own attributes into a string, to put theirs beside it.
    for (const std::string& quoted : Words("attributes")) {
      if (!absl::CUnescape(quoted, &bytes)) Refuse("attributes");
      ReadText(bytes);
    }
  } catch (const Error& error) {
    throw RefusedConfig{ExitStatus::kBadInput,
                        fmt::format("cannot read this call's configuration:\n{}", error.what())};
  }
  // Any call on a GPU may have these, which say when and where it runs.
  Ignore({"operation_queue_id", "wait_on_operation_queues", "force_earliest_schedule",
          "reification_cost", "device_type"});
}

void BackendConfig::ReadText(std::string text) {
  const Source source{"backend_config", std::move(text)};
  Scanner scanner(source);
  if (scanner.AtEnd()) return;
  if (scanner.Peek() != '{') scanner.Expected("'{'");
  ReadValue(scanner, "");
  if (!scanner.AtEnd()) scanner.Expected("the end of the configuration");
}

void BackendConfig::ReadValue(Scanner& scanner, const std::string& key) {
  const Scanner::Nested nested(scanner);
  const auto word = [&] {
    return scanner.Peek() == '"' ? scanner.Quoted() : scanner.Name("a value");
  };
  const auto add = [&](const std::string& name, std::string_view value) {
    entries_.try_emplace(Normalized(name), Entry{name}).first->second.words.emplace_back(value);
  };
  if (scanner.Try('{')) {
    scanner.List('}', [&] {
      const std::string inner = (OnlyGroupsKeys(key) ? "" : key + ".") + std::string(word());
      if (scanner.Try('=') || scanner.Try(':')) return ReadValue(scanner, inner);
      add(inner, "true");  // MLIR's unit attribute
    });
  } else if (scanner.Try('[')) {
    scanner.List(']', [&] { ReadValue(scanner, key); });
  } else {
    add(key, word());
    // MLIR has values such as `1 : i32` and `dense<1> : tensor<2xi32>`.
    if (scanner.Peek() == '<') stablehlo::SkipNested(scanner);
    if (scanner.Try(':')) scanner.Name("a type");
    if (scanner.Peek() == '<') stablehlo::SkipNested(scanner);
  }
}

void BackendConfig::Ignore(std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    const std::string plain = Normalized(key);
    for (auto& [name, entry] : entries_) {
      if (name == plain || name.starts_with(plain + ".")) entry.is_read = true;
    }
  }
}

void BackendConfig::RefuseUnreadKeys() const {
  for (const auto& [name, entry] : entries_) {
    if (!entry.is_read)
      RefuseFeature(fmt::format("the key '{}' in its backend_config", entry.spelling));
  }
}

bool BackendConfig::Has(const std::string& key) { return !Words(key).empty(); }

bool BackendConfig::IsTrue(const std::string& key) {
  const std::vector<std::string> words = Words(key);
  bool is_true = false;
  if (words.size() > 1 || (!words.empty() && !absl::SimpleAtob(words[0], &is_true))) Refuse(key);
  return is_true;
}

double BackendConfig::Number(const std::string& key, std::optional<double> fallback) {
  const std::vector<std::string> words = Words(key);
  if (words.empty()) {
    if (fallback) return *fallback;
    RefuseMissing(key);
  }
  double number = 0;
  if (words.size() > 1 || !absl::SimpleAtod(words[0], &number)) Refuse(key);
  return number;
}

int64_t BackendConfig::Integer(const std::string& key, std::optional<int64_t> fallback) {
  const Dims list = Integers(key);
  if (list.size() > 1) Refuse(key);
  if (!list.empty()) return list[0];
  if (!fallback) RefuseMissing(key);
  return *fallback;
}

Dims BackendConfig::Integers(const std::string& key) {
  Dims list;
  for (const std::string& word : Words(key)) {
    if (!absl::SimpleAtoi(word, &list.emplace_back())) Refuse(key);
  }
  return list;
}

char BackendConfig::Letter(const std::string& key, std::string_view letters) {
  const double code = Number(key);
  const auto* found =
      std::ranges::find(letters, code, [](char letter) -> double { return letter; });
  if (found == letters.end()) Refuse(key);
  return *found;
}

size_t BackendConfig::Choice(const std::string& key, std::span<const std::string_view> names,
                             size_t position, std::string_view prefix) {
  const std::vector<std::string> words = Words(key);
  if (position >= words.size()) return 0;
  for (size_t i = 0; i < names.size(); ++i) {
    if (words[position] == std::to_string(i) ||
        absl::EqualsIgnoreCase(words[position], fmt::format("{}{}", prefix, names[i])))
      return i;
  }
  Refuse(key);
}

// cuDNN numbers some that we lack.
void BackendConfig::Read(const char* key, Activation& field) {
  static constexpr auto kModes = Spelled("kNone", "kSigmoid", "kRelu", "kRelu6", "kReluX", "kTanh",
                                         "kBandPass", "kElu", "kLeakyRelu", "kGeluExact");
  const std::string_view mode = kModes[Choice(key, kModes)];
  const std::optional<Activation> activation = SpelledAs<Activation>(mode);
  if (!activation) RefuseFeature(fmt::format("{} {}", key, mode));
  field = *activation;
}

std::vector<std::string> BackendConfig::Words(const std::string& key) {
  const auto found = entries_.find(Normalized(key));
  if (found == entries_.end()) return {};
  found->second.is_read = true;
  return found->second.words;
}

void BackendConfig::Refuse(const std::string& key) {
  throw RefusedConfig{ExitStatus::kBadInput, fmt::format("backend_config has the invalid {} '{}'",
                                                         key, fmt::join(Words(key), ", "))};
}

ConfigReader Reading(std::function<CallConfig(const CustomCallAttrs&, BackendConfig&)> read) {
  return [read = std::move(read)](const CustomCallAttrs& attrs, std::string bytes) {
    BackendConfig config(std::move(bytes));
    CallConfig call = read(attrs, config);
    config.RefuseUnreadKeys();
    return call;
  };
}

void RefuseFeature(std::string_view feature) {
  throw RefusedConfig{ExitStatus::kUnsupported,
                      fmt::format("custom-call with {} is not supported", feature)};
}

}  // namespace hlorun::calls
