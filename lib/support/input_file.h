// Files that are read where they lie, and what guards a run against a change to one.
#pragma once

#include <sys/stat.h>

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "support/error.h"

namespace hlorun {

// A large regular file is mapped. Anything else is read as ReadFile reads it.
class InputFile {
 public:
  explicit InputFile(const std::string& path);
  explicit InputFile(Source text) : source_(std::move(text)) {}

  const std::string& name() const { return source_.name; }
  std::string_view contents() const {
    return mapping_ ? std::string_view(mapping_.get(), status_.st_size) : source_.text;
  }

  // These take a part of the contents, or any other bytes.
  // Keeps a large part for as long as it is held: read-only, with kBufferSlack on each side. Null
  // for one that must be copied.
  std::shared_ptr<std::byte> Borrow(std::string_view part) const;
  // Gives back the memory of a part that has been read. It can still be read again.
  void Release(std::string_view part) const;
  // Copies and releases, so that the two never take twice the part's size.
  void CopyOut(std::string_view part, void* to) const;

  // All of it, in memory of its own. Fails with status 2 past kMaxTextBytes.
  Source Text() &&;

 private:
  friend class FileWatch;

  bool IsMapped(std::string_view part) const;

  Source source_;
  std::shared_ptr<char> mapping_;
  struct stat status_{};
};

// A mapped file shows what is written to it later, so values that were borrowed from one are good
// only if it has not changed by the time that they have been used.
class FileWatch {
 public:
  FileWatch();

  void Add(const InputFile& file);
  // And adds it. A pipe can be read only once, so what it gave is kept.
  InputFile Open(const std::string& path);
  // Fails with status 2, or with 4 if the file is the same and could not be read.
  void RequireUnchanged() const;

 private:
  std::vector<std::pair<std::string, struct stat>> files_;
  std::map<std::string, InputFile> streams_;
  int64_t lost_pages_before_;
};

// For a handler of SIGBUS, which a read past the end of a file that has shrunk raises. It puts
// zeros at the address, so that the run gets as far as its FileWatch. False if it could not.
bool ReplaceLostPage(void* address);

}  // namespace hlorun
