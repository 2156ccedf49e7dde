#pragma once

#include "ir/module.h"
#include "runtime/gpu/context.h"
#include "runtime/gpu/libraries/cusolver_api.h"
#include "runtime/gpu/libraries/operation.h"

namespace hlorun {

// Nothing if it is not installed.
std::shared_ptr<const CusolverApi> OpenCusolver(const std::string& cuda_dir);

// With cuBLAS, which has the triangular solves. It must outlive its plans.
struct Cusolver {
  Cusolver(const CusolverApi& functions, const CudaContext& context);

  // Of a call to kSolverTarget. Null for a routine that these libraries lack.
  std::shared_ptr<Operation> Plan(const Instruction& call) const;

  CusolverApi api;
  const CudaContext& context;
  std::shared_ptr<cusolverDnContext> solver;
  std::shared_ptr<cublasContext> blas;
  std::shared_ptr<cusolverDnParams> parameters;
  std::shared_ptr<gesvdjInfo> jacobi;
};

}  // namespace hlorun
