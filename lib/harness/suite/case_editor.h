// Rewrites the directives of one case, in a file that users and other processes may also change.
#pragma once

#include "formats/recording.h"
#include "harness/file_ledger.h"
#include "harness/suite/directives.h"
#include "support/file.h"

namespace hlorun {

// It holds the lock of the case's folder while it lives. Each change adds to a list for the user.
class CaseEditor {
 public:
  // Fails with status 2 if the case is no longer in its file as it was read.
  CaseEditor(const Case& test, const FileLedger& ledger);
  // For a new case, in the first file like `path` that does not exist.
  CaseEditor(const std::string& path, std::string module, const FileLedger& ledger);
  // The one of the files like `path` that has this text in it.
  static std::optional<std::string> CaseThatHolds(const std::string& path, std::string_view text);

  void AddFlags(const std::vector<std::string>& words);
  void AddInputs(const std::vector<Recording>& runs);
  void SetExpectation(const std::vector<Recording>& runs);

  // Returns a line that says what has changed, or nothing.
  std::string Save();

 private:
  std::string UnusedFile(std::string_view ending) const;
  std::string DirectivesOf(std::string_view name, std::string_view noun, std::string_view ending,
                           const std::vector<Literal>& first, const std::vector<Recording>& runs);
  bool MayRewrite(const std::string& golden, size_t run_count) const;
  std::string EditedCase() const;

  const FileLedger& ledger_;
  FolderLock lock_;
  std::vector<Case> cases_;  // all of the file's, as they are now
  Case* own_ = nullptr;
  std::string directives_;
  bool drops_expectations_ = false;
  std::vector<std::string> changes_;
};

}  // namespace hlorun
