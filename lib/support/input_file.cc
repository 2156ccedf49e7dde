#include "support/input_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <cstring>

#include "support/arithmetic.h"
#include "support/file.h"
#include "support/memory.h"

namespace hlorun {
namespace {

// A smaller array may be read many times from the cache, where alignment counts.
constexpr int64_t kFewestBytesInPlace = 1 << 20;

// A signal handler can tell nothing but a global.
std::atomic<int64_t> lost_pages = 0;

// With readable memory on each side. The margin is one huge page so that the file's own can be
// mapped whole. Null on failure.
std::shared_ptr<char> MapWithMargins(int file, size_t size) {
  const size_t total = RoundUp(static_cast<int64_t>(size), kHugePage) + 2 * kHugePage;
  void* start = mmap(nullptr, total, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  const std::shared_ptr<char> mapping(static_cast<char*>(start) + kHugePage,
                                      [=](char*) { munmap(start, total); });
  return mmap(mapping.get(), size, PROT_READ, MAP_PRIVATE | MAP_FIXED, file, 0) == MAP_FAILED
             ? nullptr
             : mapping;
}

void* PageOf(const void* address) {
  return std::bit_cast<void*>(std::bit_cast<intptr_t>(address) / getpagesize() * getpagesize());
}

void DropPages(std::string_view part) { madvise(PageOf(part.data()), part.size(), MADV_DONTNEED); }

// A file that was removed, or had another moved over it, is still whole where it is mapped.
bool HasChanged(const std::string& path, const struct stat& then) {
  struct stat now{};
  if (stat(path.c_str(), &now) != 0 || now.st_dev != then.st_dev || now.st_ino != then.st_ino)
    return false;
  return now.st_size != then.st_size || now.st_ctim.tv_sec != then.st_ctim.tv_sec ||
         now.st_ctim.tv_nsec != then.st_ctim.tv_nsec;
}

}  // namespace

InputFile::InputFile(const std::string& path) : source_{path, {}} {
  const bool is_worth_mapping = path != "-" && stat(path.c_str(), &status_) == 0 &&
                                S_ISREG(status_.st_mode) && status_.st_size >= kFewestBytesInPlace;
  if (const int file = is_worth_mapping ? open(path.c_str(), O_RDONLY) : -1; file >= 0) {
    if (fstat(file, &status_) == 0) mapping_ = MapWithMargins(file, status_.st_size);
    close(file);
  }
  if (!mapping_) source_ = ReadFile(path);
}

bool InputFile::IsMapped(std::string_view part) const {
  return mapping_ && std::less_equal()(contents().begin(), part.begin()) &&
         std::less_equal()(part.end(), contents().end());
}

std::shared_ptr<std::byte> InputFile::Borrow(std::string_view part) const {
  if (!IsMapped(part) || std::ssize(part) < kFewestBytesInPlace) return nullptr;
  return {reinterpret_cast<std::byte*>(mapping_.get() + (part.data() - mapping_.get())),
          [mapping = mapping_, part](std::byte*) { DropPages(part); }};
}

void InputFile::Release(std::string_view part) const {
  if (IsMapped(part) && std::ssize(part) >= getpagesize()) DropPages(part);
}

void InputFile::CopyOut(std::string_view part, void* to) const {
  constexpr size_t kBytesAtOnce = 4 * kHugePage;
  for (size_t at = 0; at < part.size(); at += kBytesAtOnce) {
    const std::string_view piece = part.substr(at, kBytesAtOnce);
    std::memcpy(static_cast<char*>(to) + at, piece.data(), piece.size());
    Release(piece);
  }
}

Source InputFile::Text() && {
  if (!mapping_) return std::move(source_);
  RequireTextSize(name(), contents().size());
  FileWatch watch;
  watch.Add(*this);
  source_.text.resize(contents().size());
  CopyOut(contents(), source_.text.data());
  mapping_ = nullptr;
  watch.RequireUnchanged();
  return std::move(source_);
}

FileWatch::FileWatch() : lost_pages_before_(lost_pages) {}

InputFile FileWatch::Open(const std::string& path) {
  if (streams_.contains(path)) return streams_.at(path);
  InputFile file(path);
  Add(file);
  if (!S_ISREG(file.status_.st_mode)) streams_.emplace(path, file);
  return file;
}

void FileWatch::Add(const InputFile& file) {
  if (file.mapping_) files_.emplace_back(file.name(), file.status_);
}

void FileWatch::RequireUnchanged() const {
  std::vector<std::string_view> names;
  for (const auto& [path, status] : files_) {
    if (HasChanged(path, status))
      BadInput({}, "{} was cut short or rewritten while hlorun was using it", path);
    names.emplace_back(path);
  }
  if (lost_pages != lost_pages_before_)
    MachineFailure("part of {} could no longer be read", fmt::join(names, " or "));
}

bool ReplaceLostPage(void* address) {
  ++lost_pages;
  return mmap(PageOf(address), 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
         MAP_FAILED;
}

}  // namespace hlorun
