// All that a command reads and writes, so that it can be refused before it replaces anything. A
// flag that lacks its value takes the next word: `--junit a.hlo b.hlo` would otherwise cost a.hlo.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace hlorun {

class FileLedger {
 public:
  enum class Content : uint8_t { kModule, kInput, kOther };

  struct Use {
    std::string path;   // none if it is empty
    std::string flag;   // or whatever else names the file
    std::string owner;  // the test case, or empty for the command line
  };

  void AddRead(Use use, Content content);
  // It may take the place of what its owner reads with one of these contents.
  void AddWrite(Use use, std::vector<Content> may_replace = {});

  // Fails with status 2 if a write would replace a file that is read, one that is written, or any
  // module.
  void RequireNothingLost() const;

  // How many flags and directives name this file to be read, under whichever path.
  int64_t ReadCount(const std::string& path) const;

 private:
  struct Read {
    Use use;
    Content content;
  };
  struct Write {
    Use use;
    std::vector<Content> may_replace;
  };

  std::multimap<std::string, Read> reads_;  // by the file's identity
  std::vector<Write> writes_;
};

}  // namespace hlorun
