// NVIDIA's libraries are opened at run time, into tables of functions that their headers type. The
// simulator fills the same tables.
#pragma once

#include <string>
#include <vector>

namespace hlorun {

// `cuda_dir` if given, then where the environment or convention puts the CUDA Toolkit.
std::vector<std::string> ToolkitFolders(const std::string& cuda_dir);

// It stays loaded for good.
class SharedLibrary {
 public:
  // Tries `cuda_dir`, then the loader's path, then the toolkit's folders.
  SharedLibrary(const std::vector<std::string>& names, const std::string& cuda_dir);

  explicit operator bool() const { return handle_ != nullptr; }
  // Fails with status 4 if the library is too old to have it.
  void* Find(const char* symbol) const;

 private:
  void* handle_ = nullptr;
  std::string name_;
};

// For a list of functions F(a) F(b) ...: the fields of its table, and their values in `library`. A
// header may rename a function by macro, to the version whose signature it declares.
#define HLORUN_FIELD(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses)
#define HLORUN_SPELLING(name) #name
#define HLORUN_FOUND(name) reinterpret_cast<decltype(&::name)>(library.Find(HLORUN_SPELLING(name))),

}  // namespace hlorun
