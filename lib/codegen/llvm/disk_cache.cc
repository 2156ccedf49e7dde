#include "codegen/llvm/disk_cache.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/BLAKE3.h>
#include <llvm/Support/Path.h>

#include "support/build_id.h"
#include "support/file.h"

namespace hlorun::codegen {
namespace {

namespace fs = std::filesystem;

constexpr uintmax_t kMostBytes = 256 << 20;
constexpr size_t kMostEntries = 2000;
constexpr size_t kDigestBytes = 16;

std::string Digest(std::string_view first, std::string_view second) {
  llvm::BLAKE3 hash;
  hash.update(llvm::StringRef(first));
  hash.update(llvm::StringRef(second));
  return llvm::toHex(hash.final<kDigestBytes>(), true);
}

}  // namespace

DiskCache::DiskCache(bool is_enabled) {
  if (llvm::SmallString<0> folder;
      is_enabled && !BuildId().empty() && llvm::sys::path::cache_directory(folder))
    folder_ = fs::path(folder.c_str()) / "hlorun";
}

fs::path DiskCache::PathOf(std::string_view key) const { return folder_ / Digest(BuildId(), key); }

std::optional<std::string> DiskCache::Find(std::string_view key) const try {
  if (!is_enabled()) return std::nullopt;
  const fs::path path = PathOf(key);
  if (!fs::exists(path)) return std::nullopt;
  const std::string entry = ReadFile(path).text;
  std::string value = entry.substr(2 * kDigestBytes);
  if (!entry.starts_with(Digest(path.filename().string(), value))) return std::nullopt;
  std::error_code read_only;
  fs::last_write_time(path, fs::file_time_type::clock::now(), read_only);
  return value;
} catch (const std::exception&) {
  return std::nullopt;
}

void DiskCache::Keep(std::string_view key, std::string_view value) const try {
  if (!is_enabled()) return;
  const fs::path path = PathOf(key);
  fs::create_directories(folder_);
  WriteFile(path, Digest(path.filename().string(), value).append(value));
  Trim();
} catch (const std::exception&) {
  return;  // a cache that cannot be written is just a slower run next time
}

void DiskCache::Trim() const {
  std::vector<std::tuple<fs::file_time_type, uintmax_t, fs::path>> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_))
    entries.emplace_back(entry.last_write_time(), entry.file_size(), entry.path());
  std::ranges::sort(entries, std::greater());
  uintmax_t bytes = 0;
  for (size_t count = 0; const auto& [time, size, path] : entries) {
    bytes += size;
    if (++count > kMostEntries || bytes > kMostBytes) fs::remove(path);
  }
}

}  // namespace hlorun::codegen
