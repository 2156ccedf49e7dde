#pragma once

#include <memory>

#include "ir/module.h"
#include "runtime/gpu/context.h"
#include "runtime/gpu/libraries/operation.h"

namespace hlorun {

// For forward transforms.
class Cufft : public Library {
 public:
  Cufft(const CufftApi& api, const CudaContext& context);

  std::vector<Engine> Engines(const Instruction& fft, bool allows_tf32, size_t count) override;

 private:
  cufftHandle NewPlan() const;

  CufftApi api_;
  CUstream stream_;
};

}  // namespace hlorun
