// Runs each of a convolution's engines between redzones, on signed data, against the interpreter.
#pragma once

#include "runtime/gpu/libraries/cudnn.h"

namespace hlorun::codegen::gpu {

struct Trial {
  std::string fault;                   // empty for an engine that may be used
  std::optional<double> milliseconds;  // on a real device
};

std::vector<Trial> TryEngines(const CudaContext& context, const Instruction& call,
                              const std::vector<Engine>& engines, bool allows_tf32, bool is_timed);

// Just whether it runs, since cuDNN can build a plan that it then fails to launch.
bool Starts(const CudaContext& context, const Instruction& call, Operation& plan);

// The fastest without a fault, or else the first such, or else the count.
int64_t BestOf(const std::vector<Trial>& trials);

// A line for each engine that was dropped, or with `is_full` for every one.
std::string ReportOf(const Instruction& call, const std::string& problem,
                     const std::vector<Engine>& engines, const std::vector<Trial>& trials,
                     bool is_full);

}  // namespace hlorun::codegen::gpu
