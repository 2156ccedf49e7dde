// A computation with its tuples flattened away, and its work in the order in which it will run.
#pragma once

#include <absl/container/node_hash_map.h>

#include "ir/module.h"
#include "support/ids.h"

namespace hlorun::codegen {

enum class ValueId : int32_t {};  // of an array or a token
using ValueIds = absl::InlinedVector<ValueId, 8>;

struct Dataflow {
  struct Value {
    const Shape* shape;
    const Instruction* origin;
    std::optional<Literal> constant;
  };

  // A fusion, a loop, a conditional, or an external call.
  struct Action {
    const Instruction* instruction;
    ValueIds inputs;   // the leaves of all operands
    ValueIds outputs;  // what a loop leaves unchanged is the same value here as among the inputs
    // For each output, the position among the inputs of any value that it starts as.
    std::vector<std::optional<size_t>> updated;
  };

  IdVector<ValueId, Value> values;
  std::vector<Action> actions;
  ValueIds parameters, results;
};

class DataflowCache {
 public:
  const Dataflow& Of(const Computation& computation);

 private:
  absl::node_hash_map<const Computation*, Dataflow> traced_;
};

}  // namespace hlorun::codegen
