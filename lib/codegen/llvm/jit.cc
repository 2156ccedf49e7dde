#include "codegen/llvm/jit.h"

#include <dlfcn.h>
#include <llvm/ExecutionEngine/RuntimeDyld.h>
#include <llvm/ExecutionEngine/SectionMemoryManager.h>
#include <llvm/Object/ObjectFile.h>

#include "support/error.h"

namespace hlorun::codegen {
namespace {

void* LibrarySymbol(const std::string& name) {
  static void* const vector_math = dlopen("libmvec.so.1", RTLD_LAZY);
  return dlsym(name.starts_with("_ZGV") ? vector_math : RTLD_DEFAULT, name.c_str());
}

}  // namespace

struct LoadedCode::Linker : llvm::SectionMemoryManager {
  Linker() : SectionMemoryManager(nullptr, /*ReserveAlloc=*/true) {}
  uint64_t getSymbolAddress(const std::string& name) override {
    return reinterpret_cast<uint64_t>(LibrarySymbol(name));
  }

  llvm::RuntimeDyld loader{*this, *this};
};

LoadedCode::LoadedCode(const std::vector<std::string>& objects)
    : linker_(std::make_unique<Linker>()) {
  if (objects.empty()) return;
  for (const std::string& object : objects) {
    linker_->loader.loadObject(
        *llvm::cantFail(llvm::object::ObjectFile::createObjectFile({object, "kernels"})));
  }
  linker_->loader.resolveRelocations();
  if (linker_->loader.hasError()) Bug(linker_->loader.getErrorString());
  if (std::string error; linker_->finalizeMemory(&error))
    MachineFailure("cannot make compiled code executable: {}", error);
}

LoadedCode::~LoadedCode() = default;

void* LoadedCode::Address(const std::string& name) const {
  void* address = linker_->loader.getSymbolLocalAddress(name);
  Check(address != nullptr, "every function was compiled");
  return address;
}

std::string HostLibrarySymbol(int64_t vector_bytes, std::string_view name, Rep rep, int64_t lanes) {
  std::string scalar = fmt::format("{}{}", name, rep == Rep::kF32 ? "f" : "");
  if (lanes == 1) return scalar;
  const int64_t bytes = lanes * ByteWidth(rep);
  if (bytes < 16 || bytes > vector_bytes) return "";
  const bool is_binary = name == "pow" || name == "atan2" || name == "hypot" || name == "fmod";
  const std::string vector = fmt::format("_ZGV{}N{}{}_{}",
                                         bytes == 64   ? 'e'
                                         : bytes == 32 ? 'd'
                                                       : 'b',
                                         lanes, is_binary ? "vv" : "v", scalar);
  return LibrarySymbol(vector) != nullptr ? vector : "";
}

}  // namespace hlorun::codegen
