// The order in which the interpreter evaluates a computation. It lets go of each value as early as
// it can, since an update of an array that nothing else holds is made in place.
#pragma once

#include <vector>

#include "ir/module.h"

namespace hlorun::interpreter {

struct EvaluationPlan {
  struct Value {
    const Instruction* guard = nullptr;  // of a select: the one predicate of all its elements
    bool is_deferred = false;            // an update that is made only if such a select takes it
    int64_t reads = 0;
  };

  // An observer sees every instruction, in the order written.
  EvaluationPlan(const Computation& computation, bool is_observed);

  const Instruction* root;
  std::vector<const Instruction*> steps;
  std::vector<Value> values;  // by instruction
};

}  // namespace hlorun::interpreter
