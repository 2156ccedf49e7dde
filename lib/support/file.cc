#include "support/file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>

namespace hlorun {
namespace {

namespace fs = std::filesystem;

using Pieces = std::vector<std::string_view>;

bool WriteAll(std::FILE* file, const Pieces& contents) {
  const auto write = [&](std::string_view piece) {
    return piece.empty() || std::fwrite(piece.data(), piece.size(), 1, file) == 1;
  };
  return std::ranges::all_of(contents, write) && std::fflush(file) == 0;
}

// Such a name may lead to a regular file, which the shell has opened and must not be replaced.
bool NamesDescriptor(const std::string& path) {
  return path == "/dev/stdout" || path == "/dev/stderr" || path.starts_with("/dev/fd/") ||
         path.starts_with("/proc/self/fd/");
}

bool WriteInPlace(const fs::path& path, const Pieces& contents) {
  std::FILE* file = std::fopen(path.c_str(), NamesDescriptor(path) ? "ab" : "wb");
  if (file == nullptr) return false;
  // Blocks are quicker to reserve all at once than page by page. Where that fails, nothing is lost.
  off_t size = 0;
  for (const std::string_view piece : contents) size += std::ssize(piece);
  fallocate(fileno(file), FALLOC_FL_KEEP_SIZE, 0, size);
  const bool written = WriteAll(file, contents);
  return std::fclose(file) == 0 && written;
}

}  // namespace

void RequireTextSize(std::string_view name, size_t bytes) {
  if (bytes > kMaxTextBytes)
    BadInput({}, "{} is larger than the limit of {} GiB", name, kMaxTextBytes >> 30);
}

Source ReadFile(const std::string& path) {
  const bool is_stdin = path == "-";
  Source source{is_stdin ? "<stdin>" : path, {}};
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> owned(
      is_stdin ? nullptr : std::fopen(path.c_str(), "rb"), std::fclose);
  std::FILE* file = is_stdin ? stdin : owned.get();
  std::error_code no_size;  // a pipe has none
  if (const auto size = fs::file_size(path, no_size); !no_size) {
    RequireTextSize(source.name, size);
    source.text.reserve(size);
  }
  std::string chunk(1 << 16, 0);
  while (file != nullptr && std::feof(file) == 0 && std::ferror(file) == 0) {
    const size_t count = std::fread(chunk.data(), 1, chunk.size(), file);
    RequireTextSize(source.name, source.text.size() + count);
    source.text.append(chunk, 0, count);
  }
  if (file == nullptr || std::ferror(file) != 0) {
    BadInput({}, "cannot read {}: {}", source.name, std::strerror(errno));
  }
  return source;
}

void WriteFile(const std::string& path, const Pieces& contents) {
  const auto fail = [&](int error) {
    MachineFailure("cannot write {}: {}", path == "-" ? "standard output" : path,
                   std::strerror(error));
  };
  std::error_code unused;
  const fs::file_status existing = fs::status(path, unused);
  if (path == "-" || NamesDescriptor(path) ||
      (fs::exists(existing) && !fs::is_regular_file(existing))) {
    if (!(path == "-" ? WriteAll(stdout, contents) : WriteInPlace(path, contents))) fail(errno);
    return;
  }
  // Replace what a symbolic link points to, not the link.
  const fs::path target = fs::exists(existing) ? fs::canonical(path, unused) : fs::path(path);
  const fs::path temporary = fmt::format("{}.{}.tmp", target.string(), getpid());
  const bool written = WriteInPlace(temporary, contents);
  if (written && fs::exists(existing)) fs::permissions(temporary, existing.permissions(), unused);
  if (!written || std::rename(temporary.c_str(), target.c_str()) != 0) {
    const int error = errno;
    fs::remove(temporary, unused);
    fail(error);
  }
}

}  // namespace hlorun
