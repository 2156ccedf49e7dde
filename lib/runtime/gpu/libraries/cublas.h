// Matrix products through cuBLASLt.
#pragma once

#include <memory>

#include "ir/module.h"
#include "runtime/gpu/context.h"
#include "runtime/gpu/libraries/operation.h"

namespace hlorun {

class Cublas : public Library {
 public:
  Cublas(const CublasApi& api, const CudaContext& context);
  Cublas(const Cublas&) = delete;
  Cublas& operator=(const Cublas&) = delete;
  ~Cublas() override;

  std::vector<Engine> Engines(const Instruction& call, bool allows_tf32, size_t count) override;

 private:
  CublasApi api_;
  cublasLtHandle_t handle_ = nullptr;
  CUstream stream_;
};

}  // namespace hlorun
