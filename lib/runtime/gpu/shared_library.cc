#include "runtime/gpu/shared_library.h"

#include <dlfcn.h>
#include <fmt/ranges.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "support/error.h"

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
    for (const char* wheel : {"cu13", "cudnn", "cublas", "cufft", "cuda_nvcc"})
      folders.push_back(cuda_dir + wheels + wheel);
  }
  return folders;
}

bool Exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

}  // namespace

std::vector<std::string> ToolkitFolders(const std::string& cuda_dir) {
  std::vector<std::string> folders = FoldersOf(cuda_dir);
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

std::string LibraryPathOf(const void* function) {
  Dl_info found;
  return dladdr(function, &found) != 0 ? found.dli_fname : "";
}

SharedLibrary::SharedLibrary(const std::vector<std::string>& names, const std::string& cuda_dir) {
  std::vector<std::string> prefixes;
  for (const std::string& folder : ToolkitFolders(cuda_dir)) {
    for (const char* inner : kLibraryFolders) prefixes.push_back(folder + inner);
  }
  prefixes.insert(prefixes.begin() + std::ssize(FoldersOf(cuda_dir)) * std::ssize(kLibraryFolders),
                  "");
  std::string failure;
  for (const std::string& prefix : prefixes) {
    for (const std::string& name : names) {
      name_ = prefix + name;
      handle_ = dlopen(name_.c_str(), RTLD_LAZY);
      if (handle_ != nullptr) return;
      if (failure.empty() && !prefix.empty() && Exists(name_))
        failure = fmt::format("{} does not load: {}", name_, dlerror());
    }
  }
  if (!failure.empty()) MachineFailure("{}", failure);
}

SharedLibrary SharedLibrary::FromBytes(const std::string& name, std::string_view bytes) {
  const int file = memfd_create(name.c_str(), MFD_CLOEXEC);
  if (file < 0 || write(file, bytes.data(), bytes.size()) != std::ssize(bytes))
    MachineFailure("{} cannot be unpacked: {}", name, std::strerror(errno));
  SharedLibrary library;
  library.name_ = name;
  // The file stays open, since the loader knows the library by this path.
  library.handle_ = dlopen(fmt::format("/proc/self/fd/{}", file).c_str(), RTLD_LAZY);
  if (!library) MachineFailure("{} does not load: {}", name, dlerror());
  return library;
}

void* SharedLibrary::FindIfAny(const char* symbol) const { return dlsym(handle_, symbol); }

void* SharedLibrary::Find(const char* symbol) const {
  void* function = FindIfAny(symbol);
  if (function == nullptr) MachineFailure("{} is too old: it lacks {}", name_, symbol);
  return function;
}

}  // namespace hlorun
