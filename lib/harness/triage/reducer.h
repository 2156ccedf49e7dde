#pragma once

#include "harness/experiment.h"
#include "harness/suite/reduced_case.h"
#include "harness/triage/shrinking.h"

namespace hlorun {

struct Reduction {
  ReducedCase destination;
  // A shell command that is given a candidate's path, and whose status 0 keeps it. Without one, a
  // candidate is kept if `experiment` fails on it as on the whole module.
  std::string interesting;
  Experiment experiment, reference;
  Tolerance::Request tolerance;
  std::vector<std::string> flags;  // that repeat the experiment
  double timeout_seconds = 0;
};

// The least that still fails as the module does. Fails with status 2 if that does not.
Candidate Smallest(const Reduction& reduction, const Module& module, const Arguments& arguments);

// Shrinks the module to a small test case with its inputs. Returns a line that says how far it got.
std::string Reduce(const Reduction& reduction, const Module& module, const Arguments& arguments);

}  // namespace hlorun
