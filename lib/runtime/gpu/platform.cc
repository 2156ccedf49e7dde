#include "runtime/gpu/platform.h"

#include "runtime/gpu/libraries/cub.h"

namespace hlorun {

Platform Platform::Installed(const std::string& cuda_dir) {
#define HLORUN_OPENER(Api, FUNCTIONS, ...)                                       \
  [cuda_dir]() -> std::optional<Api> {                                           \
    const SharedLibrary library({__VA_ARGS__}, cuda_dir);                        \
    return library ? std::optional(Api{FUNCTIONS(HLORUN_FOUND)}) : std::nullopt; \
  }
  return {HLORUN_OPENER(DriverApi, HLORUN_DRIVER, "libcuda.so.1"),
          HLORUN_OPENER(CudnnApi, HLORUN_CUDNN, "libcudnn.so.9"),
          HLORUN_OPENER(CublasApi, HLORUN_CUBLAS, "libcublasLt.so.13", "libcublasLt.so.12"),
          HLORUN_OPENER(CufftApi, HLORUN_CUFFT, "libcufft.so.12", "libcufft.so.11"),
          OpenCub,
          cuda_dir};
#undef HLORUN_OPENER
}

}  // namespace hlorun
