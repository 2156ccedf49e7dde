// Matrix products through cuBLASLt.
#pragma once

#include <memory>

#include "ir/module.h"
#include "runtime/gpu/context.h"
#include "runtime/gpu/libraries/operation.h"

namespace hlorun {

class Cublas {
 public:
  // It must outlive its operations.
  Cublas(const CublasApi& api, const CudaContext& context);
  Cublas(const Cublas&) = delete;
  Cublas& operator=(const Cublas&) = delete;
  ~Cublas();

  // For a call of which IsLibraryCall holds. Null if cuBLASLt has no algorithm for it.
  std::shared_ptr<Operation> Plan(const Instruction& call, bool allows_tf32) const;

 private:
  CublasApi api_;
  cublasLtHandle_t handle_ = nullptr;
  CUstream stream_;
};

}  // namespace hlorun
