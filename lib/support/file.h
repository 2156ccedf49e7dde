#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/error.h"

namespace hlorun {

// Of a module, of literal text, or of anything that comes through a pipe.
inline constexpr int64_t kMaxTextBytes = int64_t{1} << 31;

// Fails with status 2 past kMaxTextBytes.
void RequireTextSize(std::string_view name, size_t bytes);

// "-" is standard input. A file that cannot be read is bad input.
Source ReadFile(const std::string& path);

// Whether WriteFile would put a new file in its place, as it does for all but streams and devices.
bool IsReplacedByWriting(const std::string& path);

// A regular file appears under its name only once it is whole. A pipe or a device is written in
// place, and "-" is standard output. Fails with status 4.
void WriteFile(const std::string& path, const std::vector<std::string_view>& pieces);
inline void WriteFile(const std::string& path, std::string_view contents) {
  WriteFile(path, std::vector{contents});
}
// For the handler of a signal that ends the process: removes what WriteFile has not finished.
void RemoveUnfinishedFile();

// The absolute path at the end of all symbolic links, whether or not a file is there.
std::string Resolved(const std::string& path);
// How a file in `folder` names `path`, so that the two can move together.
std::string RelativeTo(const std::string& folder, const std::string& path);
// "." for a bare name.
std::string FolderOf(const std::string& path);

// Processes that hold one take turns at a folder. Fails with status 4.
class FolderLock {
 public:
  explicit FolderLock(const std::string& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  int descriptor_;
};

}  // namespace hlorun
