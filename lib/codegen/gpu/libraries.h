#pragma once

#include <map>

#include "codegen/executable.h"
#include "runtime/gpu/libraries/cublas.h"
#include "runtime/gpu/libraries/cudnn.h"

namespace hlorun::codegen::gpu {

// A device, and the plans of the library calls that will run on it. A library is opened by the
// first call that needs it.
class Libraries {
 public:
  Libraries(Platform platform, const CompileOptions& options)
      : platform_(std::move(platform)), options_(options), device_(platform_) {}

  Device& device() { return device_; }
  // Null if the library refuses the call or is not installed. Equal calls share a plan.
  Operation* PlanFor(const Instruction& call);
  int64_t workspace_bytes() const;

 private:
  std::shared_ptr<Operation> Plan(const Instruction& call, const std::string& problem);
  std::shared_ptr<Operation> PlanConvolution(const Instruction& call, const std::string& problem,
                                             bool allows_tf32);

  Platform platform_;
  CompileOptions options_;
  Device device_;
  std::optional<Cudnn> cudnn_;
  std::optional<Cublas> cublas_;
  std::map<std::string, std::shared_ptr<Operation>> plans_;
};

}  // namespace hlorun::codegen::gpu
