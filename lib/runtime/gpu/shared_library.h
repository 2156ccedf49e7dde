// NVIDIA's libraries are opened at run time, into tables of functions that their headers type. The
// simulator fills the same tables.
#pragma once

#include <string>
#include <vector>

namespace hlorun {

// `cuda_dir` if given, then where the environment or convention puts the CUDA Toolkit.
std::vector<std::string> ToolkitFolders(const std::string& cuda_dir);

// Why `cuda_dir` gives no library and no ptxas, or empty if it does.
std::string WhyUseless(const std::string& cuda_dir);

// The file that a function of a loaded library is in.
std::string LibraryPathOf(const void* function);

// It stays loaded for good.
class SharedLibrary {
 public:
  // Tries `cuda_dir`, then the loader's path, then the toolkit's folders. Fails with status 4 if it
  // finds only files that do not load.
  SharedLibrary(const std::vector<std::string>& names, const std::string& cuda_dir);

  static SharedLibrary FromBytes(const std::string& name, std::string_view bytes);

  explicit operator bool() const { return handle_ != nullptr; }
  void* FindIfAny(const char* symbol) const;
  // Fails with status 4 if the library is too old to have it.
  void* Find(const char* symbol) const;

 private:
  SharedLibrary() = default;

  void* handle_ = nullptr;
  std::string name_;
};

// For a list of functions F(a) F(b) ...: the fields of its table, and their values in `library`. A
// header may rename a function by macro, to the version whose signature it declares.
#define HLORUN_FIELD(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses)
#define HLORUN_SPELLING(name) #name
#define HLORUN_FOUND(name) reinterpret_cast<decltype(&::name)>(library.Find(HLORUN_SPELLING(name))),
#define HLORUN_FOUND_IF_ANY(name) \
  reinterpret_cast<decltype(&::name)>(library.FindIfAny(HLORUN_SPELLING(name))),

}  // namespace hlorun
