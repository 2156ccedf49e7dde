#pragma once

#include "codegen/options.h"
#include "runtime/gpu/gpu_device.h"
#include "runtime/gpu/gpu_program.h"

namespace hlorun::codegen::gpu {

// Decides how each library call will run: on its first engine that starts, or on the one that
// autotuning finds best. It enters the device's context when it first needs to, and stays there.
class EngineChooser {
 public:
  EngineChooser(GpuDevice& device, const CodeOptions& options)
      : device_(device), options_(options) {}

  // Empty if the library refuses the call or is not installed. Equal calls are decided once.
  std::optional<EngineChoice> ChoiceFor(const Instruction& call);
  // The most that any choice so far needs.
  int64_t workspace_bytes() const { return workspace_bytes_; }
  bool has_cub();
  // Leaves the context, and tells the user of the libraries that were needed and did not start.
  void ReleaseDevice();

 private:
  Libraries& libraries();
  std::optional<EngineChoice> Choose(const Instruction& call);
  // Both give the number of engines if none will do.
  size_t FirstThatStarts(const Instruction& call, const std::vector<Engine>& engines) const;
  size_t Autotune(const Instruction& call, const std::vector<Engine>& engines, bool allows_tf32);

  GpuDevice& device_;
  std::optional<ScopedContext> scope_;
  const CodeOptions& options_;
  std::map<std::string, std::optional<EngineChoice>> choices_;  // by problem
  int64_t workspace_bytes_ = 0;
};

}  // namespace hlorun::codegen::gpu
