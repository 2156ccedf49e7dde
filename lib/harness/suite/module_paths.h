// From the files and folders on a command line to the modules that they stand for. Notes on what is
// left out go to standard error. A folder with nothing to run is bad input.
#pragma once

#include <string>
#include <vector>

namespace hlorun {

struct ModulePath {
  std::string path;
  bool is_from_folder = false;
  bool is_dump = false;  // from a folder that XLA wrote, and so with no directives
};

// A folder gives each function that XLA dumped into it, or else its modules.
std::vector<ModulePath> ModulesToRun(const std::vector<std::string>& paths);
// A folder gives the test cases anywhere under it, or else each function that XLA dumped into it.
std::vector<ModulePath> ModulesToCheck(const std::vector<std::string>& paths);

}  // namespace hlorun
