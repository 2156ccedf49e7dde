#include "support/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>
#include <mutex>

namespace hlorun {
namespace {

namespace fs = std::filesystem;

using Pieces = std::vector<std::string_view>;

// A signal handler can tell nothing but a global.
std::atomic<const char*> unfinished_file = nullptr;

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

bool IsReplacedByWriting(const std::string& path) {
  std::error_code absent;
  const fs::file_status existing = fs::status(path, absent);
  return path != "-" && !NamesDescriptor(path) &&
         (!fs::exists(existing) || fs::is_regular_file(existing));
}

void WriteFile(const std::string& path, const Pieces& contents) {
  const auto fail = [&](int error) {
    MachineFailure("cannot write {}: {}", path == "-" ? "standard output" : path,
                   std::strerror(error));
  };
  if (!IsReplacedByWriting(path)) {
    if (!(path == "-" ? WriteAll(stdout, contents) : WriteInPlace(path, contents))) fail(errno);
    return;
  }
  const std::string target = Resolved(path);
  std::error_code unused;
  if (fs::is_symlink(target, unused)) fail(ELOOP);
  const fs::file_status existing = fs::status(target, unused);
  const std::string temporary = fmt::format("{}.{}.tmp", target, getpid());

  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  unfinished_file = temporary.c_str();
  const bool written = WriteInPlace(temporary, contents);
  if (written && fs::exists(existing)) fs::permissions(temporary, existing.permissions(), unused);
  const int error = written && std::rename(temporary.c_str(), target.c_str()) == 0 ? 0 : errno;
  if (error != 0) RemoveUnfinishedFile();
  unfinished_file = nullptr;
  if (error != 0) fail(error);
}

void RemoveUnfinishedFile() {
  if (const char* path = unfinished_file) unlink(path);
}

std::string Resolved(const std::string& path) {
  constexpr int kMostLinks = 40;  // as the kernel follows
  std::error_code absent;
  fs::path end = fs::absolute(path, absent);
  for (int i = 0; i < kMostLinks && fs::is_symlink(end, absent); ++i)
    end = end.parent_path() / fs::read_symlink(end, absent);
  const fs::path folder = fs::canonical(end.parent_path(), absent);
  return absent ? end : folder / end.filename();
}

std::string RelativeTo(const std::string& folder, const std::string& path) {
  std::error_code absent;
  return fs::proximate(Resolved(path), fs::absolute(folder, absent), absent);
}

std::string FolderOf(const std::string& path) {
  const fs::path folder = fs::path(path).parent_path();
  return folder.empty() ? "." : folder;
}

FolderLock::FolderLock(const std::string& folder)
    : descriptor_(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (descriptor_ < 0) MachineFailure("cannot write in {}: {}", folder, std::strerror(errno));
  // Some network file systems have no locks on folders, which is no reason to write nothing.
  flock(descriptor_, LOCK_EX);
}

FolderLock::~FolderLock() { close(descriptor_); }

}  // namespace hlorun
