#include "runtime/gpu/shared_library.h"

#include <dlfcn.h>

#include <cstdlib>

#include "support/error.h"

namespace hlorun {

std::vector<std::string> ToolkitFolders(const std::string& cuda_dir) {
  std::vector<std::string> folders;
  for (const char* folder : std::initializer_list<const char*>{
           cuda_dir.c_str(), std::getenv("CUDA_HOME"), "/usr/local/cuda"}) {
    if (folder != nullptr && *folder != 0) folders.emplace_back(folder);
  }
  return folders;
}

SharedLibrary::SharedLibrary(const std::vector<std::string>& names, const std::string& cuda_dir) {
  std::vector<std::string> prefixes;
  for (const std::string& folder : ToolkitFolders(cuda_dir))
    prefixes.insert(prefixes.end(), {folder + "/", folder + "/lib64/", folder + "/lib/"});
  prefixes.insert(prefixes.begin() + (cuda_dir.empty() ? 0 : 3), "");
  for (const std::string& prefix : prefixes) {
    for (const std::string& name : names) {
      name_ = prefix + name;
      handle_ = dlopen(name_.c_str(), RTLD_LAZY);
      if (handle_ != nullptr) return;
    }
  }
}

void* SharedLibrary::Find(const char* symbol) const {
  void* function = dlsym(handle_, symbol);
  if (function == nullptr) MachineFailure("{} is too old: it lacks {}", name_, symbol);
  return function;
}

}  // namespace hlorun
