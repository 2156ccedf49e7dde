// A driver with no GPU behind it. Memory starts poisoned and ends at a guard page, every copy and
// launch is checked against the hardware's limits, and threads run from the last to the first.
#pragma once

#include <absl/container/node_hash_map.h>

#include <cstdint>
#include <string>

#include "runtime/gpu/driver.h"

namespace hlorun {

struct SimulatedKernel {
  using Thread = void(void* const* parameters, int32_t block, int32_t thread);

  Thread* run;
  int64_t block_size;  // that it was compiled for
  int64_t parameter_count;
};

// What the simulator's cuModuleLoadData takes in place of PTX. It must outlive the module.
using SimulatedImage = absl::node_hash_map<std::string, SimulatedKernel>;

const Driver& SimulatedDriver();

}  // namespace hlorun
