// Small questions about HLO that several stages ask.
#pragma once

#include <absl/functional/function_ref.h>

#include <optional>

#include "ir/module.h"

namespace hlorun {

// The op of a computation that is just op(parameter 0, parameter 1), in either order if
// commutative.
std::optional<Op> CombinerOp(const Computation& computation);

// The e for which op(x, e) is always x, if `op` is also associative and commutative (a float sum
// counts as such: its order is ours to choose). A reduction by such an op may be regrouped.
std::optional<Scalar> IdentityOf(Op op, Type type);

// The value of every element of a constant that has only one, or of a broadcast of one.
std::optional<Scalar> SplatValue(const Instruction& x);

// Of a concatenation of an array's end and its start: the array, and where the end starts.
std::optional<std::pair<const Instruction*, int64_t>> AsRoll(const Instruction& x);

// Whether every value is a scalar, or a flat tuple of them, and every op elementwise.
bool IsScalarComputation(const Computation& computation);

// Whether `holds` of some instruction in a computation that the entry reaches.
bool AnyInstruction(const Module& module, absl::FunctionRef<bool(const Instruction&)> holds);

// The type that an operand of a dot or convolution is taken in. Floats keep their value even if
// the result is narrower; anything else is first converted to the result's type.
inline Type FactorType(Type operand, Type result) {
  return IsInexact(operand) && IsInexact(result) && IsComplex(operand) <= IsComplex(result)
             ? operand
             : result;
}

// Of a collective as it was written: whether it concerns only replica 0 of partition 0.
bool InvolvesOneDevice(const ModuleConfig& config, const Instruction& x);

// Fails with status 2 for a constant that a dump wrote as `{...}`.
const Literal& ValueOfConstant(const Instruction& constant);

}  // namespace hlorun
