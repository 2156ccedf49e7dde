#include "runtime/gpu/libraries/library_table.h"

#include "runtime/gpu/libraries/cublas.h"
#include "runtime/gpu/libraries/cudnn.h"
#include "runtime/gpu/libraries/cufft.h"
#include "runtime/gpu/libraries/cusolver.h"

namespace hlorun {
namespace {

template <typename Started>
OpenedLibrary Opened(int64_t version, auto* function, const auto& api, const auto&... more) {
  return {version, reinterpret_cast<const void*>(function), [=](const CudaContext& context) {
            return std::make_unique<Started>(api, context, more...);
          }};
}

std::optional<OpenedLibrary> OpenCudnn(const Platform& platform) {
  const std::optional<CudnnApi> api = platform.cudnn();
  if (!api) return std::nullopt;
  return Opened<Cudnn>(static_cast<int64_t>(api->cudnnGetVersion()), api->cudnnGetVersion, *api,
                       platform.device_description);
}

std::optional<OpenedLibrary> OpenCublas(const Platform& platform) {
  const std::optional<CublasApi> api = platform.cublas();
  if (!api) return std::nullopt;
  return Opened<Cublas>(static_cast<int64_t>(api->cublasLtGetVersion()), api->cublasLtCreate, *api);
}

std::optional<OpenedLibrary> OpenCufft(const Platform& platform) {
  const std::optional<CufftApi> api = platform.cufft();
  int version = 0;
  if (!api || api->cufftGetVersion(&version) != CUFFT_SUCCESS) return std::nullopt;
  return Opened<Cufft>(version, api->cufftCreate, *api);
}

std::optional<OpenedLibrary> OpenSolvers(const Platform& platform) {
  const std::shared_ptr<const CusolverApi> api = platform.cusolver();
  int version = 0;
  if (!api || api->cusolverGetProperty(MAJOR_VERSION, &version) != CUSOLVER_STATUS_SUCCESS)
    return std::nullopt;
  return Opened<Cusolver>(version, api->cusolverDnCreate, *api);
}

constexpr std::string_view kNeedsToolkit =
    "slower kernels of ours stand in. Install the CUDA Toolkit, or name its folder with --cuda-dir";

constexpr auto kLibraries = std::to_array<LibraryRow>({
    {LibraryRoutine::kCudnnConvolution, "cuDNN", "cudnn",
     "slower kernels of ours stand in. Install cuDNN 9, or name its folder with --cuda-dir",
     OpenCudnn},
    {LibraryRoutine::kCublasMatmul, "cuBLASLt", "cublaslt", kNeedsToolkit, OpenCublas},
    {LibraryRoutine::kFft, "cuFFT", "cufft", kNeedsToolkit, OpenCufft},
    {LibraryRoutine::kSolver, "cuSOLVER", "cusolver",
     "LAPACK stands in, on the host. It is part of the CUDA Toolkit", OpenSolvers},
});

}  // namespace

std::span<const LibraryRow> AllLibraries() { return kLibraries; }

const LibraryRow& LibraryOf(const Instruction& call) {
  return *std::ranges::find(kLibraries, LibraryRoutineOf(call), &LibraryRow::routine);
}

}  // namespace hlorun
