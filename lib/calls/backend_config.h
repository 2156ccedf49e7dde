#pragma once

#include <map>
#include <optional>
#include <span>

#include "ir/attributes/custom_call.h"

namespace hlorun::calls {

// XLA has written backend_config as JSON, relaxed JSON and MLIR, bare and inside a string, flat and
// nested, in snake_case and camelCase. Key names are unique across the nesting, so we flatten it.
// Whatever cannot be read throws RefusedConfig.
class BackendConfig {
 public:
  explicit BackendConfig(std::string bytes);

  bool IsTrue(const std::string& key) const;
  // With no fallback, the key must be there.
  double Number(const std::string& key, std::optional<double> fallback = std::nullopt) const;
  Dims Integers(const std::string& key) const;
  // One of LAPACK's options, which is written as its character code.
  char Letter(const std::string& key, std::string_view letters) const;
  // An enum is written by name, in any case and after any `prefix`, or by number.
  size_t Choice(const std::string& key, std::span<const std::string_view> names,
                size_t position = 0, std::string_view prefix = "") const;

 private:
  std::vector<std::string> Words(const std::string& key) const;
  [[noreturn]] void Refuse(const std::string& key) const;

  std::map<std::string, std::vector<std::string>> values_;
};

// For a configuration that is valid, but that hlorun cannot run.
[[noreturn]] void RefuseFeature(std::string_view feature);

}  // namespace hlorun::calls
