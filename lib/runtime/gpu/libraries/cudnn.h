// Convolutions through cuDNN's backend API.
#pragma once

#include <memory>

#include "ir/custom_call.h"
#include "runtime/gpu/context.h"
#include "runtime/gpu/libraries/operation.h"

namespace hlorun {

class Cudnn {
 public:
  // It must outlive its engines. `device_description` is that of Platform.
  Cudnn(const CudnnApi& api, const CudaContext& context, std::string device_description);
  Cudnn(const Cudnn&) = delete;
  Cudnn& operator=(const Cudnn&) = delete;
  ~Cudnn();

  size_t version() const { return api_.cudnnGetVersion(); }
  // Up to `count` engines for a call of which IsLibraryCall holds, in the order of cuDNN's
  // heuristics. All are deterministic, sum in full precision, and have a workspace within the cap.
  std::vector<Engine> Engines(const Instruction& call, bool allows_tf32, size_t count);
  // What cuDNN last objected to in that search, if anything.
  const std::string& last_refusal() const { return last_refusal_; }

 private:
  CudnnApi api_;
  const CudaContext& context_;
  cudnnHandle_t handle_ = nullptr;
  std::string device_description_, last_refusal_;
};

}  // namespace hlorun
