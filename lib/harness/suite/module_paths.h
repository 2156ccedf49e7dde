// From the files and folders on a command line to the modules that they stand for. Notes on what is
// left out go to standard error. A folder with nothing to run is bad input.
#pragma once

#include <string>
#include <vector>

#include "formats/dump_folder.h"

namespace hlorun {

struct ModulePath {
  enum class Kind : uint8_t {
    kUsers,  // named on the command line, or a file of test cases
    kDump,   // one that XLA wrote, and so with no directives
    kStray,  // it holds a module, but says nothing of how to check it
  };

  std::string path;
  bool is_from_folder = false;
  Kind kind = Kind::kUsers;
  std::optional<DumpedFunction> function;  // for one from a dump folder
};

// A folder gives each function that XLA dumped into it, or else its modules.
std::vector<ModulePath> ModulesToRun(const std::vector<std::string>& paths);
// A folder gives all that holds a module anywhere under it, each dumped function once.
std::vector<ModulePath> ModulesToCheck(const std::vector<std::string>& paths);

}  // namespace hlorun
