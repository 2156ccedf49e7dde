#include "harness/file_ledger.h"

#include <sys/stat.h>
#include <unistd.h>

#include "formats/module_file.h"
#include "support/file.h"

namespace hlorun {
namespace {

// The same for every path to a file, and for standard input if the shell has opened that file.
std::string IdentityOf(const std::string& path) {
  struct stat status{};
  const bool exists =
      (path == "-" ? fstat(STDIN_FILENO, &status) : stat(path.c_str(), &status)) == 0;
  return exists ? fmt::format("{}:{}", status.st_dev, status.st_ino) : Resolved(path);
}

std::string Described(const FileLedger::Use& use) {
  return use.owner.empty() ? use.flag : fmt::format("{} of {}", use.flag, use.owner);
}

[[noreturn]] void Refuse(const FileLedger::Use& write, std::string_view reason) {
  BadInput({}, "{} would overwrite {}, which {}; name another file", Described(write), write.path,
           reason);
}

}  // namespace

void FileLedger::AddRead(Use use, Content content) {
  if (use.path.empty()) return;
  std::string identity = IdentityOf(use.path);
  reads_.emplace(std::move(identity), Read{std::move(use), content});
}

void FileLedger::AddWrite(Use use, std::vector<Content> may_replace) {
  if (!use.path.empty() && IsReplacedByWriting(use.path))
    writes_.push_back({std::move(use), std::move(may_replace)});
}

void FileLedger::RequireNothingLost() const {
  std::map<std::string, const Use*> written;
  for (const auto& [use, may_replace] : writes_) {
    const std::string identity = IdentityOf(use.path);
    if (std::ranges::count(may_replace, Content::kModule) == 0 &&
        access(use.path.c_str(), R_OK) == 0 && LooksLikeModule(InputFile(use.path)))
      Refuse(use, "holds a module");
    for (auto [entry, end] = reads_.equal_range(identity); entry != end; ++entry) {
      const Read& read = entry->second;
      if (read.use.owner != use.owner || std::ranges::count(may_replace, read.content) == 0)
        Refuse(use, "this run reads as " + Described(read.use));
    }
    if (const auto [other, is_new] = written.emplace(identity, &use); !is_new)
      Refuse(use, Described(*other->second) + " writes");
  }
}

int64_t FileLedger::ReadCount(const std::string& path) const {
  return static_cast<int64_t>(reads_.count(IdentityOf(path)));
}

}  // namespace hlorun
