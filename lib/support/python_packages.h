#pragma once

#include <string>
#include <vector>

namespace hlorun {

// Where pip may have put a package that this program opens: the environment that the program is in,
// the folder of packages beside one that was built, and then those of the user's Python.
std::vector<std::string> PythonPackageFolders();

}  // namespace hlorun
