#include "support/shared_library.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "support/error.h"

namespace hlorun {

SharedLibrary::SharedLibrary(const std::vector<std::string>& paths) {
  std::string failure;
  for (const std::string& path : paths) {
    name_ = path;
    handle_ = dlopen(path.c_str(), RTLD_LAZY);
    if (handle_ != nullptr) return;
    if (failure.empty() && path.find('/') != std::string::npos && access(path.c_str(), F_OK) == 0)
      failure = fmt::format("{} does not load: {}", path, dlerror());
  }
  if (!failure.empty()) MachineFailure("{}", failure);
}

SharedLibrary SharedLibrary::FromBytes(const std::string& name, std::string_view bytes) {
  const int file = memfd_create(name.c_str(), MFD_CLOEXEC);
  if (file < 0 || write(file, bytes.data(), bytes.size()) != std::ssize(bytes))
    MachineFailure("{} cannot be unpacked: {}", name, std::strerror(errno));
  // The file stays open, since the loader knows the library by this path.
  SharedLibrary library({fmt::format("/proc/self/fd/{}", file)});
  if (!library) MachineFailure("{} does not load: {}", name, dlerror());
  return library;
}

void* SharedLibrary::FindIfAny(const char* symbol) const { return dlsym(handle_, symbol); }

void* SharedLibrary::Find(const char* symbol) const {
  void* function = FindIfAny(symbol);
  if (function == nullptr) MachineFailure("{} is too old: it lacks {}", name_, symbol);
  return function;
}

std::string LibraryPathOf(const void* function) {
  Dl_info found;
  return dladdr(function, &found) != 0 ? found.dli_fname : "";
}

}  // namespace hlorun
