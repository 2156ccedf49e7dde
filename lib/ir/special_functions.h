// Functions that HLO has no op for, as elementwise ops. Each takes arrays of floats of one shape.
// All but NextAfter work in f64 and round once at the end.
#pragma once

#include "ir/builder.h"

namespace hlorun::special {

using Value = Instruction*;

Value Erfc(Builder& b, Value x);
Value ErfInverse(Builder& b, Value y);
// Of the absolute value of the gamma function.
Value LogGamma(Builder& b, Value x);
Value Digamma(Builder& b, Value x);
Value Polygamma(Builder& b, Value order, Value x);
// The sum of (q + k)^-s over k = 0, 1, 2, ...
Value HurwitzZeta(Builder& b, Value s, Value q);
// e^-|x| I1(x)
Value ScaledBesselI1(Builder& b, Value x);

Value NextAfter(Builder& b, Value from, Value toward);

}  // namespace hlorun::special
