#pragma once

#include "codegen/kernel/formula.h"

namespace hlorun::codegen {

// A sum of products read as C[rows, columns] = A[rows, depth] * B[depth, columns], for each point
// of some batch axes. A convolution is one too, since A and B may be any expressions.
struct Contraction {
  Expr a, b;
  Axes batch, rows, columns, depth;

  // `a` and `b` are the formula's factors, in either order.
  static Contraction Of(const Formula& formula, Expr a, Expr b);

  int64_t row_count() const { return Product(ExtentsOf(rows)); }
  int64_t column_count() const { return Product(ExtentsOf(columns)); }
};

// Whether some load in `roots` is contiguous along the last of `axes`.
bool IsContiguousAlong(const Exprs& roots, const Axes& axes);

// `at`, with `axes` at this row-major position.
Substitution Placed(const Substitution& at, const Axes& axes, Expr position);

}  // namespace hlorun::codegen
