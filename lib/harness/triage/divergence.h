// Where two versions of one module part ways.
#pragma once

#include "harness/experiment.h"

namespace hlorun {

// A small part of each, and arguments on which those still disagree.
struct Divergence {
  std::unique_ptr<Module> before, after;
  Arguments arguments;
};

// The instructions of each that the other lacks, by name and op, as the lines of a diff.
std::string Differences(const Module& before, const Module& after);

// The two take the same arrays and disagree on `arguments`, which are those of `before`. Their
// instructions are paired by origin. The parts end at the first pair whose values disagree, and
// start at the last ones whose values agree.
Divergence FindDivergence(const Experiment& experiment, const Module& before, const Module& after,
                          const Arguments& arguments, const Tolerance::Request& tolerance);

}  // namespace hlorun
