// Where pip may have put what hlorun opens at run time. Some of the folders may not exist.
#pragma once

#include <string>
#include <vector>

namespace hlorun {

// Those of the environment that this binary is installed in, or of its build.
std::vector<std::string> OwnPackageFolders();
// Those, and then the ones of each python3 on the path, of the user and of the system.
std::vector<std::string> PythonPackageFolders();

}  // namespace hlorun
