#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "codegen/kernel/expr.h"

namespace hlorun::codegen {

// Object code made runnable in this process, for as long as this lives.
class LoadedCode {
 public:
  explicit LoadedCode(const std::vector<std::string>& objects);
  LoadedCode(const LoadedCode&) = delete;
  LoadedCode& operator=(const LoadedCode&) = delete;
  ~LoadedCode();

  template <typename Function>
  Function* Find(const std::string& name) const {
    return reinterpret_cast<Function*>(Address(name));
  }

 private:
  struct Linker;
  void* Address(const std::string& name) const;

  std::unique_ptr<Linker> linker_;
};

// See EmitterTarget::library_symbol. The vector forms are those of the GNU C library.
std::string HostLibrarySymbol(int64_t vector_bytes, std::string_view name, Rep rep, int64_t lanes);

}  // namespace hlorun::codegen
