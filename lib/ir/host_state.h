#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "ir/module.h"

namespace hlorun {

// What one run of a module reads and changes apart from its arguments and result.
struct HostState {
  // The state of `rng` is the Philox key `rng_seed` and the counter `rng_position`.
  uint64_t rng_seed = 0;
  uint64_t rng_position = 0;
  std::span<const Literal> infeed;  // the arrays still to be read
  std::vector<Literal> outfeed;

  // The interpreter tells it of every value, and of which trip each enclosing loop is on.
  using Observer = std::function<void(const Instruction&, std::span<const Literal> operands,
                                      const Literal& value, const Dims& iterations)>;
  Observer observer;
  Dims iterations;

  // Carries out an infeed, outfeed or rng-get-and-update-state, given an outfeed's data.
  Literal Perform(const Instruction& effect, const Literal& data);
};

}  // namespace hlorun
