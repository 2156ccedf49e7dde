// Convolutions through cuDNN's backend API.
#pragma once

#include <memory>

#include "ir/custom_call.h"
#include "runtime/gpu/context.h"
#include "runtime/gpu/libraries/operation.h"

namespace hlorun {

class Cudnn : public Library {
 public:
  // `device_description` is that of Platform.
  Cudnn(const CudnnApi& api, const CudaContext& context, std::string device_description);
  Cudnn(const Cudnn&) = delete;
  Cudnn& operator=(const Cudnn&) = delete;
  ~Cudnn() override;

  // In the order of cuDNN's heuristics. All are deterministic, sum in full precision, and have a
  // workspace within the cap.
  std::vector<Engine> Engines(const Instruction& call, bool allows_tf32, size_t count) override;
  std::string last_refusal() const override { return last_refusal_; }

 private:
  CudnnApi api_;
  const CudaContext& context_;
  cudnnHandle_t handle_ = nullptr;
  std::string device_description_, last_refusal_;
};

}  // namespace hlorun
