#include "runtime/gpu/toolkit.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <cstdlib>

#include "support/error.h"
#include "support/python_packages.h"

namespace hlorun {

namespace {

constexpr std::array kAllNames = {"libcudnn.so.9", "libcublasLt.so.13", "libcublasLt.so.12",
                                  "libcufft.so.12", "libcufft.so.11"};
constexpr std::array kLibraryFolders = {"/", "/lib64/", "/lib/"};

// NVIDIA's pip wheels each have a folder in site-packages/nvidia.
std::vector<std::string> FoldersOf(const std::string& cuda_dir) {
  if (cuda_dir.empty()) return {};
  std::vector<std::string> folders = {cuda_dir};
  for (const char* wheels : {"/", "/nvidia/"}) {
    for (const char* wheel : {"cu13", "cudnn", "cublas", "cufft", "cusolver", "nccl", "cuda_nvcc"})
      folders.push_back(cuda_dir + wheels + wheel);
  }
  return folders;
}

bool Exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

// The one that is asked for, or else the wheels that were installed beside hlorun.
std::vector<std::string> PreferredFolders(const std::string& cuda_dir) {
  if (!cuda_dir.empty()) return FoldersOf(cuda_dir);
  for (const std::string& packages : OwnPackageFolders()) {
    if (Exists(packages + "/nvidia")) return FoldersOf(packages + "/nvidia");
  }
  return {};
}

}  // namespace

std::vector<std::string> ToolkitFolders(const std::string& cuda_dir) {
  std::vector<std::string> folders = PreferredFolders(cuda_dir);
  if (const char* home = std::getenv("CUDA_HOME"); home != nullptr && *home != 0)
    folders.emplace_back(home);
  folders.emplace_back("/usr/local/cuda");
  return folders;
}

std::string WhyUseless(const std::string& cuda_dir) {
  if (cuda_dir.empty()) return "";
  if (!Exists(cuda_dir + "/")) return fmt::format("--cuda-dir={} is not a folder", cuda_dir);
  for (const std::string& folder : FoldersOf(cuda_dir)) {
    if (Exists(folder + "/bin/ptxas")) return "";
    for (const char* inner : kLibraryFolders) {
      for (const auto& name : kAllNames) {
        if (Exists(folder + inner + name)) return "";
      }
    }
  }
  return fmt::format(
      "--cuda-dir={} has no bin/ptxas, and none of {} in itself, lib, lib64 or the folders of "
      "NVIDIA's pip wheels",
      cuda_dir, fmt::join(kAllNames, ", "));
}

SharedLibrary OpenCudaLibrary(const std::vector<std::string>& names, const std::string& cuda_dir) {
  std::vector<std::string> prefixes, paths;
  for (const std::string& folder : ToolkitFolders(cuda_dir)) {
    for (const char* inner : kLibraryFolders) prefixes.push_back(folder + inner);
  }
  prefixes.insert(
      prefixes.begin() + std::ssize(PreferredFolders(cuda_dir)) * std::ssize(kLibraryFolders), "");
  for (const std::string& prefix : prefixes) {
    for (const std::string& name : names) paths.push_back(prefix + name);
  }
  return SharedLibrary(paths);
}

}  // namespace hlorun
