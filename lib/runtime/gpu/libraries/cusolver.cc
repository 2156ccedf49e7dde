#include "runtime/gpu/libraries/cusolver.h"

#include "runtime/gpu/libraries/cusolver_operation.h"
#include "runtime/gpu/toolkit.h"

namespace hlorun {
namespace {

using cusolver::Require;

template <typename Object>
std::shared_ptr<Object> Made(auto create, auto destroy) {
  Object* object = nullptr;
  Require(create(&object), "start");
  return {object, destroy};
}

}  // namespace

// cuSOLVER links cuBLAS, so the one handle finds both. cuBLAS goes first, in case they lie apart.
std::shared_ptr<const CusolverApi> OpenCusolver(const std::string& cuda_dir) {
  OpenCudaLibrary({"libcublas.so.13", "libcublas.so.12"}, cuda_dir);
  const SharedLibrary library =
      OpenCudaLibrary({"libcusolver.so.12", "libcusolver.so.11"}, cuda_dir);
  if (!library) return nullptr;
#define HLORUN_RENAMED(name, function) HLORUN_FOUND(function)
  return std::make_shared<const CusolverApi>(CusolverApi{
      HLORUN_CUSOLVER(HLORUN_FOUND)
          HLORUN_NEWER_CUSOLVER(HLORUN_FOUND_IF_ANY){HLORUN_F32_ROUTINES(HLORUN_RENAMED)},
      {HLORUN_F64_ROUTINES(HLORUN_RENAMED)},
      {HLORUN_C64_ROUTINES(HLORUN_RENAMED)},
      {HLORUN_C128_ROUTINES(HLORUN_RENAMED)}});
#undef HLORUN_RENAMED
}

Cusolver::Cusolver(const CusolverApi& functions, const CudaContext& context)
    : api(functions),
      context(context),
      solver(Made<cusolverDnContext>(api.cusolverDnCreate, api.cusolverDnDestroy)),
      blas(Made<cublasContext>(api.cublasCreate, api.cublasDestroy)),
      parameters(Made<cusolverDnParams>(api.cusolverDnCreateParams, api.cusolverDnDestroyParams)),
      svd_options(
          Made<gesvdjInfo>(api.cusolverDnCreateGesvdjInfo, api.cusolverDnDestroyGesvdjInfo)),
      eigen_options(
          Made<syevjInfo>(api.cusolverDnCreateSyevjInfo, api.cusolverDnDestroySyevjInfo)) {
  Require(api.cusolverDnSetStream(solver.get(), context.stream()), "use our stream");
  Require(api.cublasSetStream(blas.get(), context.stream()), "use our stream");
}

std::vector<Engine> Cusolver::Engines(const Instruction& call, bool, size_t) {
  if (std::ranges::max(call.operand(0)->dims()) > INT32_MAX) return {};
  const std::shared_ptr<Operation> batched = cusolver::PlanByBatches(*this, call);
  return OnlyEngine(batched ? batched : cusolver::PlanByMatrices(*this, call));
}

}  // namespace hlorun
