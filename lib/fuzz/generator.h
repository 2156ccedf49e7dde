// Random valid modules whose results every backend must reproduce bit for bit, NaN payloads aside.
// Terms of float sums are made small integers first, so that their order cannot show, and a math
// function's result is only ever an output.
#pragma once

#include <memory>
#include <vector>

#include "ir/module.h"

namespace hlorun::fuzz {

struct Sample {
  std::unique_ptr<Module> module;
  std::vector<Literal> arguments;
  int64_t exact_results = 0;  // the rest of the root tuple's elements are approximate
};

struct Flavour {
  // Leaves out what cannot reach XLA's CPU backend, or is known to differ there: layouts, rare
  // types, denormals, and combiners whose order matters.
  bool is_portable = false;
  bool has_devices = false;  // it is one device's program, and its arguments are stacked
  bool is_large = false;     // its arrays have up to a million elements
};

Sample Generate(uint64_t seed, const Flavour& flavour);

}  // namespace hlorun::fuzz
