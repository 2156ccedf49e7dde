#include "runtime/gpu/driver.h"

#include <dlfcn.h>

#include "ir/error.h"

namespace hlorun {
namespace {

Driver Open() {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY);
  if (library == nullptr) {
    MachineFailure(
        "--backend=gpu needs NVIDIA's driver, which could not be loaded ({}). "
        "--backend=gpu-sim runs the same kernels without a GPU",
        dlerror());
  }
  const auto find = [&](const char* symbol) {
    void* function = dlsym(library, symbol);
    if (function == nullptr) MachineFailure("NVIDIA's driver is too old: it lacks {}", symbol);
    return function;
  };
#define HLORUN_SPELLING(name) #name
#define HLORUN_FIND(name) reinterpret_cast<decltype(&::name)>(find(HLORUN_SPELLING(name))),
  return {HLORUN_DRIVER_FUNCTIONS(HLORUN_FIND)};
#undef HLORUN_FIND
#undef HLORUN_SPELLING
}

}  // namespace

const Driver& Driver::Installed() {
  static const Driver driver = Open();
  return driver;
}

}  // namespace hlorun
