// A module's own rounding noise on given arguments.
#pragma once

#include <string>

#include "harness/compare/array_noise.h"
#include "harness/experiment.h"

namespace hlorun {

struct Noise {
  // By leaf. Nothing for a token, or where the runs did not agree on a shape.
  using Leaves = std::vector<std::optional<ArrayNoise>>;
  Leaves result, outfeed;
  std::string failure;  // why nothing could be measured, if so

  // On the CPU, whatever the experiment's backend. The same arguments give the same figures.
  static Noise Measure(const Experiment& experiment, const Module& module,
                       const Arguments& arguments);
};

}  // namespace hlorun
