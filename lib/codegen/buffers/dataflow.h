// A computation with its tuples flattened away, and its work in the order in which it will run.
#pragma once

#include <absl/container/node_hash_map.h>

#include "ir/module.h"

namespace hlorun::codegen {

// Values are arrays and tokens, known by their numbers.
struct Dataflow {
  struct Value {
    const Shape* shape;
    const Instruction* origin;
    std::optional<Literal> constant;
  };

  // A fusion, a loop, a conditional, a library call, or a side effect.
  struct Action {
    const Instruction* instruction;
    Dims inputs;   // the leaves of all operands
    Dims outputs;  // what a loop leaves unchanged is the same value here as among the inputs
    // For each output, the position among the inputs of the value that it starts as, or -1.
    Dims updated;
  };

  std::vector<Value> values;
  std::vector<Action> actions;
  Dims parameters, results;
};

class DataflowCache {
 public:
  const Dataflow& Of(const Computation& computation);

 private:
  absl::node_hash_map<const Computation*, Dataflow> traced_;
};

}  // namespace hlorun::codegen
