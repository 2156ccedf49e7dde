// Libraries that are opened at run time, so that a run which needs none starts without them.
#pragma once

#include <string>
#include <vector>

namespace hlorun {

// It stays loaded for good.
class SharedLibrary {
 public:
  // The first of `paths` that loads, if any. A bare name is left to the loader to find. Fails with
  // status 4 if there are only files that do not load.
  explicit SharedLibrary(const std::vector<std::string>& paths);

  static SharedLibrary FromBytes(const std::string& name, std::string_view bytes);

  explicit operator bool() const { return handle_ != nullptr; }
  void* FindIfAny(const char* symbol) const;
  // Fails with status 4 if the library is too old to have it.
  void* Find(const char* symbol) const;

 private:
  void* handle_ = nullptr;
  std::string name_;
};

// The file that a function of a loaded library is in.
std::string LibraryPathOf(const void* function);

// For a list of functions F(a) F(b) ...: the fields of its table, and their values in `library`. A
// header may rename a function by macro, to the version whose signature it declares.
#define HLORUN_FIELD(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses)
#define HLORUN_SPELLING(name) #name
#define HLORUN_FOUND(name) reinterpret_cast<decltype(&::name)>(library.Find(HLORUN_SPELLING(name))),
#define HLORUN_FOUND_IF_ANY(name) \
  reinterpret_cast<decltype(&::name)>(library.FindIfAny(HLORUN_SPELLING(name))),

}  // namespace hlorun
