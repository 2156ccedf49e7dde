// Floats narrower than f32, by integer arithmetic on the bits of an f32.
#pragma once

#include "codegen/kernel/elements/element.h"

namespace hlorun::codegen {

Expr DecodeNarrowFloat(Type type, Expr bits);
// To nearest, ties to even.
Element RoundToNarrowFloat(Type type, Expr f32);

// The nearest f32 toward zero, made odd if that is inexact. Rounding it again to a narrow float
// gives what rounding `x`, an f64 or an integer, would have.
Expr RoundToOddF32(Expr x);

}  // namespace hlorun::codegen
