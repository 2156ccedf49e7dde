#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "ir/logical_device.h"
#include "ir/module.h"
#include "support/stopwatch.h"

namespace hlorun {

// One execution of one kernel.
struct KernelRun {
  const Instruction* instruction;  // a fusion, or a loop's own steps
  double start_ms, duration_ms;
  std::optional<int64_t> device;
};

struct Profile {
  Stopwatch clock;
  std::vector<KernelRun> kernels;
};

// What one run of a module reads and changes apart from its arguments and result.
struct HostState {
  // The state of `rng` is the Philox key `rng_seed` and the counter `rng_position`.
  uint64_t rng_seed = 0;
  uint64_t rng_position = 0;
  std::span<const Literal> infeed;  // the arrays still to be read
  std::vector<Literal> outfeed;

  // Where the run has got to.
  struct Checkpoint {
    Dims iterations;                // the trip that each enclosing loop is on
    std::optional<int64_t> device;  // inside a call on devices
  };
  Checkpoint checkpoint;
  LogicalDevice logical_device;

  // The interpreter tells it of every value.
  using Observer = std::function<void(const Instruction&, std::span<const Literal> operands,
                                      const Literal& value, const Checkpoint&)>;
  Observer observer;
  // If there is one, a compiled backend adds each kernel that it can time.
  std::optional<Profile> profile;

  // How a device takes part in a collective: the interpreter's, or else a compiled one, which has
  // the addresses of one array in and one out.
  std::function<Literal(const Instruction&, std::span<const Literal> operands)> communicate;
  std::function<void(const Instruction&, const std::byte* given, std::byte* received)> exchange;

  // What one device starts from. Each has random numbers of its own.
  HostState ForDevice(int64_t device, const ModuleConfig& config) const;
  // Carries out an infeed, outfeed, partition-id or rng-get-and-update-state, given an outfeed's
  // data.
  Literal Perform(const Instruction& effect, const Literal& data);
};

}  // namespace hlorun
