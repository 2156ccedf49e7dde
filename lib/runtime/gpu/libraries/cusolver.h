#pragma once

#include "ir/module.h"
#include "runtime/gpu/context.h"
#include "runtime/gpu/libraries/cusolver_api.h"
#include "runtime/gpu/libraries/operation.h"

namespace hlorun {

// Nothing if it is not installed.
std::shared_ptr<const CusolverApi> OpenCusolver(const std::string& cuda_dir);

// With cuBLAS, which has the triangular solves. It must outlive its plans.
struct Cusolver : Library {
  Cusolver(const CusolverApi& functions, const CudaContext& context);

  std::vector<Engine> Engines(const Instruction& call, bool allows_tf32, size_t count) override;

  CusolverApi api;
  const CudaContext& context;
  std::shared_ptr<cusolverDnContext> solver;
  std::shared_ptr<cublasContext> blas;
  std::shared_ptr<cusolverDnParams> parameters;
  std::shared_ptr<gesvdjInfo> svd_options;
  std::shared_ptr<syevjInfo> eigen_options;
};

}  // namespace hlorun
