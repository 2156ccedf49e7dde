// The packed matrix multiply. For each panel of the depth, a task copies its part of B into tiles
// that are read straight through, and then goes down its rows a tile at a time: it packs that
// sliver of A, multiplies it by every tile of B, and after the last panel runs the epilogue on the
// finished rows. Packing is a map of the factor's own expression, so whatever is fused into an
// operand, a convolution's padding included, costs nothing in the inner loop.
#include "codegen/cpu/matmul_plan.h"
#include "codegen/cpu/schedules.h"
#include "codegen/cpu/vectors.h"
#include "codegen/index.h"

namespace hlorun::codegen::cpu {
namespace {

class MatmulScheduler {
 public:
  MatmulScheduler(KernelBuilder& kernel, const Formula& formula, const MatmulPlan& plan,
                  const Target& target)
      : formula_(formula),
        plan_(plan),
        target_(target),
        pool_(*formula.pool),
        kernel_(kernel),
        steps_(Product(plan.panel)),
        panels_(Product(plan.panel_counts())),
        block_columns_(plan.block_column_tiles * plan.tile_columns()) {
    // A is packed the way that it lies in memory. The extra vector keeps its rows in different
    // cache sets.
    const bool is_a_by_column =
        IsContiguousAlong({plan.a}, plan.rows) && !IsContiguousAlong({plan.a}, plan.depth);
    a_row_stride_ = is_a_by_column ? 1 : RoundUp(steps_, plan.lanes) + plan.lanes;
    a_step_stride_ = is_a_by_column ? plan.tile_rows : 1;
    const Rep rep = plan.a->rep;
    packed_a_ = kernel_.Scratch(rep, plan.tile_rows * std::max(steps_, a_row_stride_));
    packed_b_ = kernel_.Scratch(rep, steps_ * block_columns_);
    sums_ = kernel_.Scratch(
        rep, (panels_ == 1 ? 1 : plan.block_row_tiles) * plan.tile_rows * block_columns_);
  }

  void Run() && {
    const Dims grid =
        Join(ExtentsOf(plan_.batch), Dims{CeilDiv(plan_.row_tiles(), plan_.block_row_tiles),
                                          CeilDiv(plan_.column_tiles(), plan_.block_column_tiles)});
    kernel_.ForTasks(Product(grid), [&](Expr task) { RunBlock(Unflatten(task, grid)); });
  }

 private:
  void RunBlock(const Exprs& task) {
    const Substitution batch = Substitution().With(VariablesOf(plan_.batch),
                                                   Pick(task, Sequence(std::ssize(plan_.batch))));
    const Expr first_row_tile = task[task.size() - 2] * plan_.block_row_tiles,
               first_column_tile = task.back() * plan_.block_column_tiles;
    const Expr first_column = first_column_tile * plan_.tile_columns();

    kernel_.For(panels_, [&](Expr panel) {
      PackB(batch, panel, first_column);
      ForUpTo(-first_row_tile + plan_.row_tiles(), plan_.block_row_tiles, [&](Expr row_tile) {
        const Expr first_row = (first_row_tile + row_tile) * plan_.tile_rows;
        const Expr sums = row_tile * (panels_ == 1 ? 0 : plan_.tile_rows * block_columns_);
        PackA(batch, panel, first_row);
        ForUpTo(-first_column_tile + plan_.column_tiles(), plan_.block_column_tiles,
                [&](Expr column_tile) {
                  AddTile(MultiplyTile(column_tile), sums + column_tile * plan_.tile_columns(),
                          panel);
                });
        kernel_.If(Equal(panel, panels_ - 1),
                   [&] { FinishRows(batch, sums, first_row, first_column); });
      });
    });
  }

  struct PanelWalk {
    Axes axes;
    Expr step;   // the position in the panel
    Expr value;  // of the factor there
  };

  void ForUpTo(Expr left, int64_t most, absl::FunctionRef<void(Expr)> body) {
    kernel_.For(pool_.Index(0), Min(left, most), body);
  }

  PanelWalk Walk(Expr factor, const Substitution& at, Expr panel) {
    const Exprs corner = Unflatten(panel, plan_.panel_counts());
    PanelWalk walk;
    Exprs depth;
    Expr is_inside = pool_.Bool(true);
    for (size_t d = 0; d < corner.size(); ++d) {
      walk.axes.push_back(Axis::Make(pool_, plan_.panel[d]));
      depth.push_back(corner[d] * plan_.panel[d] + walk.axes[d].variable);
      is_inside = is_inside & (depth[d] < plan_.depth[d].extent);
    }
    walk.step = Flatten(pool_, VariablesOf(walk.axes), plan_.panel);
    walk.value = Select(is_inside, at.With(VariablesOf(plan_.depth), depth)(factor), 0);
    return walk;
  }

  void Pack(const Axes& axes, const Write& write) {
    Formula map{&pool_, axes, {write}};
    SimplifyAxes(map);
    EmitMap(kernel_, map, target_);
  }

  void PackA(const Substitution& batch, Expr panel, Expr first_row) {
    const Axis row = Axis::Make(pool_, plan_.tile_rows);
    const auto [axes, step, value] =
        Walk(plan_.a, Placed(batch, plan_.rows, first_row + row.variable), panel);
    Pack(a_row_stride_ == 1 ? Join(axes, Axes{row}) : Join(Axes{row}, axes),
         {packed_a_, row.variable * a_row_stride_ + step * a_step_stride_, value});
  }

  void PackB(const Substitution& batch, Expr panel, Expr first_column) {
    const int64_t width = plan_.tile_columns();
    const Axis tile = Axis::Make(pool_, plan_.block_column_tiles),
               column = Axis::Make(pool_, width);
    const auto [axes, step, value] =
        Walk(plan_.b,
             Placed(batch, plan_.columns, first_column + tile.variable * width + column.variable),
             panel);
    Pack(IsContiguousAlong({plan_.b}, plan_.columns) ? Join(axes, Axes{tile, column})
                                                     : Join(Axes{tile}, axes, Axes{column}),
         {packed_b_, (tile.variable * steps_ + step) * width + column.variable, value});
  }

  // Row by row.
  Exprs MultiplyTile(Expr column_tile) {
    const Expr now = kernel_.Now(), lane = pool_.Lane(plan_.lanes);
    const Exprs zeros(plan_.tile_rows * plan_.tile_vectors, Spread(Like(plan_.a, 0), plan_.lanes));
    return kernel_.Fold(steps_, zeros, [&](Expr step, Exprs sums) {
      for (int64_t i = 0; i < std::ssize(sums); ++i) {
        const Expr a = LoadAfter(now, packed_a_,
                                 step * a_step_stride_ + i / plan_.tile_vectors * a_row_stride_);
        const Expr b = LoadAfter(now, packed_b_,
                                 (column_tile * steps_ + step) * plan_.tile_columns() +
                                     i % plan_.tile_vectors * plan_.lanes + lane);
        sums[i] =
            Make(plan_.has_pairs ? Code::kAddPairProducts : Code::kMultiplyAdd, {a, b, sums[i]});
      }
      return sums;
    });
  }

  void AddTile(const Exprs& tile, Expr corner, Expr panel) {
    const auto store = [&](bool adds) {
      for (int64_t i = 0; i < std::ssize(tile); ++i) {
        const Expr place = corner + i / plan_.tile_vectors * block_columns_ +
                           i % plan_.tile_vectors * plan_.lanes + pool_.Lane(plan_.lanes);
        kernel_.Store(sums_, place, adds ? tile[i] + kernel_.Read(sums_, place) : tile[i]);
      }
    };
    kernel_.If(panel > 0, [&] { store(true); }, [&] { store(false); });
  }

  void FinishRows(const Substitution& batch, Expr sums, Expr first_row, Expr first_column) {
    const VectorAxis vectors{Axis::Make(pool_, plan_.column_count()), plan_.lanes};
    const Expr now = kernel_.Now(), lane = pool_.Lane(plan_.lanes);
    ForUpTo(-first_row + plan_.row_count(), plan_.tile_rows, [&](Expr row) {
      ForUpTo(
          -FloorDiv(first_column, plan_.lanes) + vectors.vector_count(),
          block_columns_ / plan_.lanes, [&](Expr vector) {
            const Expr start = first_column + vector * plan_.lanes;
            const Expr total =
                LoadAfter(now, sums_, sums + row * block_columns_ + vector * plan_.lanes + lane);
            const Substitution point =
                Placed(Placed(batch, plan_.rows, first_row + row), plan_.columns, start + lane);
            vectors.Store(
                kernel_, formula_.WritesAt(point.With(formula_.reduction.value().totals[0], total)),
                start);
          });
    });
  }

  const Formula& formula_;
  const MatmulPlan& plan_;
  const Target& target_;
  Pool& pool_;
  KernelBuilder& kernel_;
  int64_t steps_;  // in a panel
  int64_t panels_;
  int64_t block_columns_;
  int64_t a_row_stride_, a_step_stride_;
  Expr packed_a_, packed_b_, sums_;
};

}  // namespace

double EmitMatmul(KernelBuilder& kernel, const Formula& formula, const MatmulPlan& plan,
                  const Target& target) {
  MatmulScheduler(kernel, formula, plan, target).Run();
  return plan.work;
}

}  // namespace hlorun::codegen::cpu
