#include "codegen/gpu/doctor.h"

#include <fmt/format.h>

#include "codegen/gpu/ptxas.h"
#include "runtime/gpu/context.h"

namespace hlorun::codegen::gpu {

std::string Diagnosis(const std::string& cuda_dir) {
  const Platform platform = Platform::Installed(cuda_dir);
  std::string text;
  const auto line = [&](std::string_view part, const auto& describe) {
    try {
      text += fmt::format("{:10}{}\n", part, describe());
    } catch (const Error& error) {
      text += fmt::format("{:10}{}\n", part, error.what());
    }
  };
  const auto missing = [](std::string_view package) {
    return fmt::format(
        "missing, so slower kernels of ours stand in. Install {}, or name its folder with "
        "--cuda-dir",
        package);
  };
  line("driver", [&]() -> std::string {
    const std::optional<DriverApi> api = platform.driver();
    int version = 0;
    if (!api || api->cuDriverGetVersion(&version) != CUDA_SUCCESS)
      return "missing. Install NVIDIA's driver, 530 or later, or use --backend=gpu-sim";
    return fmt::format("for CUDA {}.{}", version / 1000, version % 1000 / 10);
  });
  line("device", [&]() -> std::string {
    if (!platform.driver()) return "none without a driver";
    const CudaContext context(platform);
    return fmt::format("{}, sm_{}", context.Name(), context.Architecture());
  });
  line("cuDNN", [&] {
    const std::optional<CudnnApi> api = platform.cudnn();
    return api ? fmt::to_string(api->cudnnGetVersion()) : missing("cuDNN 9");
  });
  line("cuBLASLt", [&] {
    const std::optional<CublasApi> api = platform.cublas();
    return api ? fmt::to_string(api->cublasLtGetVersion()) : missing("the CUDA Toolkit");
  });
  line("cuFFT", [&] {
    const std::optional<CufftApi> api = platform.cufft();
    int version = 0;
    return api && api->cufftGetVersion(&version) == CUFFT_SUCCESS ? fmt::to_string(version)
                                                                  : missing("the CUDA Toolkit");
  });
  line("ptxas", [&] {
    return FindPtxas(cuda_dir).value_or(
        "missing, so the driver assembles the kernels. It is part of the CUDA Toolkit");
  });
  return text;
}

}  // namespace hlorun::codegen::gpu
