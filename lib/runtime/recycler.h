#pragma once

#include <array>

#include "runtime/device.h"

namespace hlorun {

// Supplies the memory of one result, execution after execution. It remembers two allocations, so a
// caller that feeds each result back as the next argument only ever gets those.
class Recycler {
 public:
  DeviceBuffer Take(Device& device, const Shape& shape) {
    auto* spare = std::ranges::find(allocations_, 1, &std::shared_ptr<std::byte>::use_count);
    if (spare == allocations_.end()) {
      allocations_[1] = std::exchange(allocations_[0], device.AllocateResult(shape.bytes()));
      spare = allocations_.begin();
    }
    // The buffer counts its own holders, and as a whole is one more of the allocation's.
    return {shape, {spare->get(), [allocation = *spare](std::byte*) {}}, /*is_writable=*/true};
  }

 private:
  std::array<std::shared_ptr<std::byte>, 2> allocations_;
};

}  // namespace hlorun
