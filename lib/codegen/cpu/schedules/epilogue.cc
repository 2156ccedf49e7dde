#include "codegen/cpu/schedules/epilogue.h"

#include "codegen/cpu/schedules/vectors.h"
#include "codegen/kernel/index.h"

namespace hlorun::codegen::cpu {

void EmitEpilogue(KernelBuilder& kernel, const Formula& formula, const Contraction& product,
                  const BlockOfSums& block, int64_t lanes) {
  Pool& pool = kernel.pool();
  const VectorAxis vectors{Axis::Make(pool, product.column_count()), lanes};
  const Expr now = kernel.Now(), lane = pool.Lane(lanes);
  const Expr rows_left = -block.first_row + product.row_count(),
             vectors_left = -FloorDiv(block.first_column, lanes) + vectors.vector_count();
  kernel.For(pool.Index(0), Min(rows_left, block.rows), [&](Expr row) {
    kernel.For(pool.Index(0), Min(vectors_left, block.columns / lanes), [&](Expr vector) {
      const Expr start = block.first_column + vector * lanes;
      const Expr total =
          LoadAfter(now, block.array, block.start + row * block.columns + vector * lanes + lane);
      const Substitution point = Placed(Placed(block.batch, product.rows, block.first_row + row),
                                        product.columns, start + lane);
      vectors.Store(
          kernel, formula.WritesAt(point.With(formula.reduction.value().totals[0], total)), start);
    });
  });
}

}  // namespace hlorun::codegen::cpu
