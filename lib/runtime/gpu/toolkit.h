// Where NVIDIA's libraries and programs are.
#pragma once

#include "support/shared_library.h"

namespace hlorun {

// `cuda_dir` if given, then where the environment or convention puts the CUDA Toolkit.
std::vector<std::string> ToolkitFolders(const std::string& cuda_dir);

// Why `cuda_dir` gives no library and no ptxas, or empty if it does.
std::string WhyUseless(const std::string& cuda_dir);

// Tries `cuda_dir`, then the loader's path, then the toolkit's folders.
SharedLibrary OpenCudaLibrary(const std::vector<std::string>& names, const std::string& cuda_dir);

}  // namespace hlorun
