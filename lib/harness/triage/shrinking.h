// Smaller forms of a module with its arguments, for the reducer to try. They need not compute the
// same thing.
#pragma once

#include <absl/functional/function_ref.h>

#include "harness/experiment.h"

namespace hlorun {

struct Candidate {
  std::unique_ptr<Module> module;
  Arguments arguments;
  std::optional<Literal> answer;  // if it is known
};

// Each offers valid candidates until one is kept, and returns whether one was. That may replace
// `whole`.
using Keep = absl::FunctionRef<bool(Candidate)>;

// One trip of a loop, or the branch that was taken, alone.
bool TryOneCallee(const Candidate& whole, const Experiment& interpreter, Keep keep);
// A loop body that skips one instruction.
bool TrySimplerBodies(const Candidate& whole, Keep keep);
// All dimensions of one size, cut to a smaller one.
bool TrySmallerArrays(const Candidate& whole, Keep keep);

}  // namespace hlorun
