// The families of built-in custom calls, one to a file, and what their definitions share.
#pragma once

#include "ir/builder.h"
#include "ir/custom_call.h"
#include "ir/shape_rules/shape_rules.h"

namespace hlorun::calls {

// builtin.cc calls each of these.
void AddConvolutions(CallRegistry& registry);
void AddMarkers(CallRegistry& registry);
void AddMatmuls(CallRegistry& registry);
void AddTopK(CallRegistry& registry);

using Values = std::span<const Literal>;
using Value = Builder::Value;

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
