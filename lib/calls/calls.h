// The families of built-in custom calls, one to a file, and what their definitions share.
#pragma once

#include "ir/builder.h"
#include "ir/custom_call.h"
#include "ir/shape_rules/shape_rules.h"

namespace hlorun::calls {

// builtin.cc calls each of these.
void AddAttention(CallRegistry& registry);
void AddCallbacks(CallRegistry& registry);
void AddChecks(CallRegistry& registry);
void AddConvolutions(CallRegistry& registry);
void AddFunctions(CallRegistry& registry);
void AddMarkers(CallRegistry& registry);
void AddMatmuls(CallRegistry& registry);
void AddSolvers(CallRegistry& registry);
void AddSorts(CallRegistry& registry);
void AddTransforms(CallRegistry& registry);
void AddTridiagonalSolves(CallRegistry& registry);

using Values = std::span<const Literal>;
using Value = Builder::Value;

// For a target whose meaning is the HLO that `call.expand` makes: the call must be declared with
// its shape, and the interpreter evaluates it unless there is a `call.evaluate`. `call.check` need
// only make it safe to expand.
CustomCall MeaningItsExpansion(CustomCall call);
Literal EvaluateExpansion(const Instruction& x, Values operands, const LogicalDevice& device = {});

// The result of `x`, with zeros in the places of null `parts`, and after them: in scratch space.
Value WithZeros(Builder& b, const Instruction& x, Operands parts);

inline void RequireOperandCount(const Instruction& x, int64_t fewest, int64_t most) {
  Require(x.operand_count() >= fewest && x.operand_count() <= most, x,
          "to {} needs {} operands, but has {}", x.attrs<CustomCallAttrs>().target,
          x.operand_count() < fewest ? fewest : most, x.operand_count());
}

inline void RequireResultDims(const Instruction& x, const Shape& result, const Dims& dims) {
  Require(result.is_array() && result.dims == dims, x, "gives sizes {}, but is declared with {}",
          dims, result);
}

}  // namespace hlorun::calls
