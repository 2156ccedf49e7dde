// What one process keeps for the next, under $XDG_CACHE_HOME/hlorun. An entry appears whole or not
// at all, and carries a checksum, so concurrent runs and damaged files can only cause a miss.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace hlorun::codegen {

class DiskCache {
 public:
  // One that is not enabled finds and keeps nothing.
  explicit DiskCache(bool is_enabled);

  bool is_enabled() const { return !folder_.empty(); }
  // Every key also stands for this very build of hlorun.
  std::optional<std::string> Find(std::string_view key) const;
  // Drops the entries that were used longest ago, if the cache has grown too large. Never fails.
  void Keep(std::string_view key, std::string_view value) const;

 private:
  std::filesystem::path PathOf(std::string_view key) const;
  void Trim() const;

  std::filesystem::path folder_;
};

}  // namespace hlorun::codegen
