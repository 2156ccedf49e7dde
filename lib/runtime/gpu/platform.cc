#include "runtime/gpu/platform.h"

#include "runtime/gpu/libraries/cub.h"
#include "runtime/gpu/libraries/cusolver.h"

namespace hlorun {

// The driver provides the function that it calls.
const char* const kLoopConditionPtx = R"(.version 8.1
.target sm_75
.address_size 64
.extern .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value);
.visible .entry loop_condition(.param .b64 loop, .param .b64 predicate) {
  .reg .b64 %handle, %address;
  .reg .b32 %repeats;
  ld.param.b64 %handle, [loop];
  ld.param.b64 %address, [predicate];
  ld.u8 %repeats, [%address];
  {
    .param .b64 first;
    .param .b32 second;
    st.param.b64 [first], %handle;
    st.param.b32 [second], %repeats;
    call.uni cudaGraphSetConditional, (first, second);
  }
  ret;
}
)";

Platform Platform::Installed(const std::string& cuda_dir, int card) {
#define HLORUN_OPENER(Api, FUNCTIONS, ...)                                       \
  [cuda_dir](auto&...) -> std::optional<Api> {                                   \
    const SharedLibrary library = OpenCudaLibrary({__VA_ARGS__}, cuda_dir);      \
    return library ? std::optional(Api{FUNCTIONS(HLORUN_FOUND)}) : std::nullopt; \
  }
  const auto open_driver = [cuda_dir]() -> std::optional<DriverApi> {
    const SharedLibrary library = OpenCudaLibrary({"libcuda.so.1"}, cuda_dir);
    if (!library) return std::nullopt;
    return DriverApi{
        HLORUN_DRIVER(HLORUN_FOUND) HLORUN_NEWER_DRIVER(HLORUN_FOUND_IF_ANY) reinterpret_cast<
            decltype(DriverApi::elapsed_time)>(library.Find("cuEventElapsedTime"))};
  };
  return {open_driver,
          HLORUN_OPENER(CudnnApi, HLORUN_CUDNN, "libcudnn.so.9"),
          HLORUN_OPENER(CublasApi, HLORUN_CUBLAS, "libcublasLt.so.13", "libcublasLt.so.12"),
          HLORUN_OPENER(CufftApi, HLORUN_CUFFT, "libcufft.so.12", "libcufft.so.11"),
          OpenCub,
          std::bind_front(OpenCusolver, cuda_dir),
          HLORUN_OPENER(NcclApi, HLORUN_NCCL, "libnccl.so.2"),
          std::bind_front(Installed, cuda_dir),
          cuda_dir,
          card};
#undef HLORUN_OPENER
}

}  // namespace hlorun
