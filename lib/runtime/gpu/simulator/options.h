#pragma once

#include "ir/attributes/fields.h"
#include "target/target.h"

namespace hlorun {

// What gpu-sim can be made to get wrong. The first two afflict the first engine of each
// convolution.
enum class SimulatedFault : uint8_t {
  kNone,
  kWrongEngine,
  kOverrun,
  kAllocation,
  kMissingBarrier,
  kMissingWait,  // for copies to shared memory
  kFalseAlignment,
  kFlippedFilter,
  kOldDriver  // no library starts
};
constexpr auto Spellings(SimulatedFault) {
  return Spelled("none", "wrong-engine", "overrun", "allocation", "missing-barrier", "missing-wait",
                 "false-alignment", "flipped-filter", "old-driver");
}

struct SimulatorOptions {
  int architecture = kUsualGpuArchitecture;
  int cards = 1;
  SimulatedFault fault = SimulatedFault::kNone;

  bool operator==(const SimulatorOptions&) const = default;
};

}  // namespace hlorun
