// What cuDNN's and cuBLAS's calls do with their sums: scale, add, activate and round. It is all
// here twice, since the reference shares no arithmetic with the expansions that it checks.
#pragma once

#include "calls/calls.h"

namespace hlorun::calls {

// For the reference.

using Sums = std::vector<std::complex<double>>;

Type WideType(const Shape& result);
void AddScaled(Sums& sums, std::complex<double> scale, const Literal& terms);
// The libraries round to the nearest integer, and saturate.
Literal Finish(const Shape& shape, Sums values, Activation activation, double leaky_slope);
// Whatever the call's shape has beyond `computed` is scratch space, which we fill with zeros.
Literal WithScratch(const Instruction& x, std::vector<Literal> computed);

// For the expansions.

// Integer results are scaled in floating point too.
Type AccumulatorType(Type result);
Value Scaled(Builder& b, Value x, std::complex<double> scale);
Value Activate(Builder& b, Value v, Activation activation, double leaky_slope);
// Rounds each of `computed` to its declared type, and fills the scratch space after them with
// zeros.
Value Results(Builder& b, const Instruction& x, const Operands& computed);

}  // namespace hlorun::calls
