#pragma once

#include <cstdint>

namespace hlorun {

// Which of a module's devices is running, as a custom call may ask.
struct LogicalDevice {
  int64_t id = 0;  // flattened, replica-major
  int64_t replica_count = 1, partition_count = 1;

  int64_t replica() const { return id / partition_count; }
  int64_t partition() const { return id % partition_count; }
};

}  // namespace hlorun
