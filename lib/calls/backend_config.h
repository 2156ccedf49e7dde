#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>

#include "formats/reading/scanner.h"
#include "ir/attributes/custom_call.h"

namespace hlorun::calls {

// XLA has written backend_config as JSON, relaxed JSON and MLIR, bare and inside a string, flat and
// nested, in snake_case and camelCase. The sections that only group keys are left out of their
// names, and any other is part of them, as in `algorithm.algo_id`. It remembers which keys have
// been asked for. Whatever cannot be read throws RefusedConfig.
class BackendConfig {
 public:
  explicit BackendConfig(std::string bytes);

  // For keys that change no value, with all that is nested in them.
  void Ignore(std::initializer_list<std::string_view> keys);
  // A key that nobody has asked for may change the value in a way that we do not know.
  void RefuseUnreadKeys() const;

  bool Has(const std::string& key);
  bool IsTrue(const std::string& key);
  // With no fallback, the key must be there.
  double Number(const std::string& key, std::optional<double> fallback = std::nullopt);
  int64_t Integer(const std::string& key, std::optional<int64_t> fallback = std::nullopt);
  Dims Integers(const std::string& key);
  // One of LAPACK's options, which is written as its character code.
  char Letter(const std::string& key, std::string_view letters);
  // An enum is written by name, in any case and after any `prefix`, or by number.
  size_t Choice(const std::string& key, std::span<const std::string_view> names,
                size_t position = 0, std::string_view prefix = "");

  // Of a struct with Fields(), whose defaults stand for the keys that are missing.
  template <typename Config>
  Config ReadFields() {
    Config config;
    Config::Fields(config, [&](const char* key, auto& field, bool = false) { Read(key, field); });
    return config;
  }

 private:
  void Read(const char* key, bool& field) { field = IsTrue(key); }
  void Read(const char* key, double& field) { field = Number(key, field); }
  void Read(const char* key, int64_t& field) { field = Integer(key, field); }
  void Read(const char* key, std::optional<int64_t>& field) {
    if (Has(key)) field = Integer(key);
  }
  void Read(const char* key, Activation& field);
  template <Enum E>
  void Read(const char* key, E& field) {
    field = static_cast<E>(Choice(key, Spellings(field)));
  }

  struct Entry {
    std::string spelling;
    std::vector<std::string> words;
    bool is_read = false;
  };

  void ReadText(std::string text);
  void ReadValue(Scanner& scanner, const std::string& key);
  std::vector<std::string> Words(const std::string& key);
  [[noreturn]] void Refuse(const std::string& key);

  std::map<std::string, Entry> entries_;
};

// A `read_config` that refuses whichever keys `read` leaves unread.
using ConfigReader = std::function<CallConfig(const CustomCallAttrs&, std::string bytes)>;
ConfigReader Reading(std::function<CallConfig(const CustomCallAttrs&, BackendConfig&)> read);
// For a target that has no keys but these, which change no value.
template <typename... Keys>
ConfigReader ReadingNothingBut(Keys... harmless) {
  return Reading([=](const CustomCallAttrs&, BackendConfig& config) {
    config.Ignore({harmless...});
    return OpaqueConfig();
  });
}

// For a configuration that is valid, but that hlorun cannot run.
[[noreturn]] void RefuseFeature(std::string_view feature);

}  // namespace hlorun::calls
