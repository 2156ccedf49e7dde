// The math functions, on f32 and f64 and on complex numbers of them.
#pragma once

#include "codegen/kernel/expr.h"
#include "ir/op.h"

namespace hlorun::codegen {

// `op` has the trait kMath. One of one operand ignores `y`.
Expr RealFunction(Op op, Expr x, Expr y = {});

struct Complex {
  Expr re, im;
};
// Any arithmetic or math op from complex numbers to a complex number.
Complex ComplexFunction(Op op, Complex a, Complex b);

}  // namespace hlorun::codegen
