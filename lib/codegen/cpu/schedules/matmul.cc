// The packed matrix multiply. For each panel of the depth, a task copies its part of B into tiles
// that are read straight through, and then goes down its rows a tile at a time: it packs that
// sliver of A, multiplies it by every tile of B, and after the last panel runs the epilogue on the
// finished rows. Packing is a map of the factor's own expression, so whatever is fused into an
// operand, a convolution's padding included, costs nothing in the inner loop. That loop also
// prefetches what will be packed next, so memory and arithmetic are busy at once.
#include "codegen/cpu/schedules/matmul_plan.h"
#include "codegen/cpu/schedules/prefetch.h"
#include "codegen/cpu/schedules/schedules.h"
#include "codegen/cpu/schedules/vectors.h"
#include "codegen/kernel/index.h"

namespace hlorun::codegen::cpu {
namespace {

// The inner loop pauses to prefetch after about this many vector multiply-adds.
constexpr int64_t kProductsPerChunk = 384;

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
    if (plan.is_a_raised) corrections_ = kernel_.Scratch(rep, block_columns_);
    sums_ = kernel_.Scratch(
        rep, (panels_ == 1 ? 1 : plan.block_row_tiles) * plan.tile_rows * block_columns_);
  }

  void Run() && {
    const Dims grid =
        Join(ExtentsOf(plan_.batch), Dims{CeilDiv(plan_.row_tiles(), plan_.block_row_tiles),
                                          CeilDiv(plan_.column_tiles(), plan_.block_column_tiles)});
    const auto panel_at = [&](Expr task, Expr number) {
      const Exprs place = Unflatten(task, grid);
      return Panel{Substitution().With(VariablesOf(plan_.batch),
                                       Pick(place, Sequence(std::ssize(plan_.batch)))),
                   place[place.size() - 2] * plan_.block_row_tiles,
                   place.back() * plan_.block_column_tiles, number};
    };
    kernel_.ForTasks(Product(grid), [&](Expr task) {
      kernel_.For(panels_, [&](Expr number) {
        // A thread's next task is most often the next in number.
        RunPanel(panel_at(task, number),
                 panel_at(task + FloorDiv(number + 1, panels_), Mod(number + 1, panels_)));
      });
    });
  }

 private:
  // One panel of the depth, in one block.
  struct Panel {
    Substitution batch;
    Expr first_row_tile, first_column_tile, number;
  };

  void RunPanel(const Panel& panel, const Panel& next) {
    if (!plan_.reads_b_in_place) PackB(panel);
    if (plan_.is_a_raised) FindCorrections();
    ForUpTo(-panel.first_row_tile + plan_.row_tiles(), plan_.block_row_tiles, [&](Expr row_tile) {
      const Expr sums = row_tile * (panels_ == 1 ? 0 : strip_size());
      if (!plan_.reads_a_in_place) PackA(panel, row_tile);
      if (panels_ > 1) kernel_.If(Equal(panel.number, 0), [&] { ClearStrip(sums); });
      ForUpTo(
          -panel.first_column_tile + plan_.column_tiles(), plan_.block_column_tiles,
          [&](Expr column_tile) {
            const Axis chunk = Axis::Make(
                pool_, CeilDiv(steps_ * plan_.tile_rows * plan_.tile_vectors, kProductsPerChunk));
            const Expr share = column_tile * chunk.extent + chunk.variable;
            const Exprs tile = MultiplyTile(
                panel, row_tile, column_tile, chunk,
                LookAhead(panel, next, row_tile, share, plan_.block_column_tiles * chunk.extent));
            AddTile(tile, sums + column_tile * plan_.tile_columns());
          });
      kernel_.If(Equal(panel.number, panels_ - 1), [&] {
        FinishRows(panel.batch, sums, (panel.first_row_tile + row_tile) * plan_.tile_rows,
                   panel.first_column_tile * plan_.tile_columns());
      });
    });
  }

  // A strip is a row of tiles.
  int64_t strip_size() const { return plan_.tile_rows * block_columns_; }

  void ClearStrip(Expr sums) {
    const Axis place = Axis::Make(pool_, strip_size());
    Pack({place}, {sums_, sums + place.variable, Like(sums_, 0)});
  }

  // Over the `shares` chunks of a strip: the next strip's A and sums, and a part of the next B.
  std::vector<Prefetch> LookAhead(const Panel& panel, const Panel& next, Expr row_tile, Expr share,
                                  int64_t shares) {
    const Axis row = Axis::Make(pool_, plan_.tile_rows), column = Axis::Make(pool_, block_columns_),
               place = Axis::Make(pool_, strip_size());
    const PanelWalk a = WalkA(panel, (row_tile + 1) * plan_.tile_rows + row.variable),
                    b = WalkB(next, column.variable);
    return Join(PrefetchesFor(a.value, Join(Axes{row}, a.axes), share, shares),
                PrefetchesFor(Load(sums_, (row_tile + 1) * strip_size() + place.variable), {place},
                              share, shares),
                PrefetchesFor(b.value, Join(b.axes, Axes{column}), row_tile * shares + share,
                              plan_.block_row_tiles * shares));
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

  // Rows and columns are counted from the block's first.
  PanelWalk WalkA(const Panel& panel, Expr row) {
    return Walk(plan_.a,
                Placed(panel.batch, plan_.rows, panel.first_row_tile * plan_.tile_rows + row),
                panel.number);
  }
  PanelWalk WalkB(const Panel& panel, Expr column) {
    return Walk(
        plan_.b,
        Placed(panel.batch, plan_.columns, panel.first_column_tile * plan_.tile_columns() + column),
        panel.number);
  }

  void Pack(const Axes& axes, const Write& write) {
    Formula map{&pool_, KernelKind::kMap, axes, {write}};
    SimplifyAxes(map);
    EmitPacking(kernel_, map, target_);
  }

  void PackA(const Panel& panel, Expr row_tile) {
    const Axis row = Axis::Make(pool_, plan_.tile_rows);
    const auto [axes, step, value] = WalkA(panel, row_tile * plan_.tile_rows + row.variable);
    Pack(a_row_stride_ == 1 ? Join(axes, Axes{row}) : Join(Axes{row}, axes),
         {packed_a_, row.variable * a_row_stride_ + step * a_step_stride_, value});
  }

  void PackB(const Panel& panel) {
    const int64_t width = plan_.tile_columns();
    const Axis tile = Axis::Make(pool_, plan_.block_column_tiles),
               column = Axis::Make(pool_, width);
    const auto [axes, step, value] = WalkB(panel, tile.variable * width + column.variable);
    Pack(IsContiguousAlong({plan_.b}, plan_.columns) ? Join(axes, Axes{tile, column})
                                                     : Join(Axes{tile}, axes, Axes{column}),
         {packed_b_, (tile.variable * steps_ + step) * width + column.variable, value});
  }

  // Raising A adds the same to every row of a column's sums, so they start that much below zero.
  void FindCorrections() {
    const Expr now = kernel_.Now(), lane = pool_.Lane(plan_.lanes);
    const Expr zeros = Spread(Like(plan_.a, 0), plan_.lanes),
               raised = Like(plan_.a, MatmulPlan::kRaisedZeros);
    const int64_t width = plan_.tile_columns();
    kernel_.For(plan_.block_column_tiles, [&](Expr tile) {
      const Exprs excess =
          kernel_.Fold(steps_, Exprs(plan_.tile_vectors, zeros), [&](Expr step, Exprs sums) {
            for (int64_t i = 0; i < plan_.tile_vectors; ++i)
              sums[i] = Make(plan_.multiply_add,
                             {raised, PackedB(now, (tile * steps_ + step) * width, i), sums[i]});
            return sums;
          });
      for (int64_t i = 0; i < plan_.tile_vectors; ++i)
        kernel_.Store(corrections_, tile * width + i * plan_.lanes + lane, -excess[i]);
    });
  }

  Expr ElementOfA(Expr now, const Panel& panel, Expr row_tile, int64_t row, Expr step) const {
    if (!plan_.reads_a_in_place)
      return LoadAfter(now, packed_a_, step * a_step_stride_ + row * a_row_stride_);
    return InPlace(
        now, plan_.a,
        Placed(panel.batch, plan_.rows,
               Inside(panel.first_row_tile + row_tile, plan_.tile_rows, row, plan_.row_count())),
        panel, step);
  }

  Expr PackedB(Expr now, Expr offset, int64_t vector) const {
    return LoadAfter(now, packed_b_, offset + vector * plan_.lanes + pool_.Lane(plan_.lanes));
  }

  Expr PlainB(Expr now, const Panel& panel, Expr column_tile, int64_t vector, Expr step) const {
    const int64_t width = plan_.tile_columns();
    const Expr lane = pool_.Lane(plan_.lanes);
    const Expr column = Inside(panel.first_column_tile + column_tile, width, vector * plan_.lanes,
                               plan_.column_count());
    return InPlace(now, plan_.b, Placed(panel.batch, plan_.columns, column + lane), panel, step);
  }

  // A position in a tile. The last tile repeats the last of `count` in place of those that it
  // lacks.
  static Expr Inside(Expr tile, int64_t tile_size, int64_t offset, int64_t count) {
    const Expr position = tile * tile_size + offset;
    return offset > (count - 1) % tile_size ? Min(position, count - 1) : position;
  }

  Expr InPlace(Expr now, Expr load, const Substitution& at, const Panel& panel, Expr step) const {
    return LoadAfter(
        now, load->operands[0],
        at.With(plan_.depth[0].variable, panel.number * steps_ + step)(load->operands[1]));
  }

  // Gives the tile row by row. The prefetches are made at the start of each chunk.
  Exprs MultiplyTile(const Panel& panel, Expr row_tile, Expr column_tile, const Axis& chunk,
                     const std::vector<Prefetch>& prefetches) {
    const Expr now = kernel_.Now();
    const int64_t size = plan_.tile_rows * plan_.tile_vectors, width = plan_.tile_columns();
    // The state is the sums, and then the place in packed B, which is cheaper to carry than to
    // compute.
    Exprs start;
    for (int64_t i = 0; i < size; ++i) {
      const Expr column = column_tile * width + i % plan_.tile_vectors * plan_.lanes;
      start.push_back(plan_.is_a_raised
                          ? LoadAfter(now, corrections_, column + pool_.Lane(plan_.lanes))
                          : Spread(Like(plan_.a, 0), plan_.lanes));
    }
    start.push_back(column_tile * steps_ * width);
    const auto add_step = [&](Expr step, Exprs state) {
      for (int64_t i = 0; i < size; ++i) {
        const int64_t vector = i % plan_.tile_vectors;
        const Expr a = ElementOfA(now, panel, row_tile, i / plan_.tile_vectors, step);
        const Expr b = plan_.reads_b_in_place ? PlainB(now, panel, column_tile, vector, step)
                                              : PackedB(now, state.back(), vector);
        state[i] = Make(plan_.multiply_add, {a, b, state[i]});
      }
      state.back() = state.back() + width;
      return state;
    };
    const int64_t copies = std::gcd(steps_, plan_.most_unrolled_steps), rounds = steps_ / copies;
    const auto add_steps = [&](Expr round, Exprs state) {
      for (int64_t i = 0; i < copies; ++i) state = add_step(round * copies + i, std::move(state));
      return state;
    };
    const int64_t length = CeilDiv(rounds, chunk.extent);
    const auto add_chunk = [&](Expr number, const Exprs& before) {
      Substitution at = Substitution().With(chunk.variable, number);
      for (const auto& [array, index] : prefetches) kernel_.Prefetch(array, at(index));
      return kernel_.Fold(number * length, Min(number * length + length, rounds), before,
                          add_steps);
    };
    Exprs tile = prefetches.empty() ? kernel_.Fold(rounds, start, add_steps)
                                    : kernel_.Fold(chunk.extent, start, add_chunk);
    tile.pop_back();
    return tile;
  }

  void AddTile(const Exprs& tile, Expr corner) {
    for (int64_t i = 0; i < std::ssize(tile); ++i) {
      const Expr place = corner + i / plan_.tile_vectors * block_columns_ +
                         i % plan_.tile_vectors * plan_.lanes + pool_.Lane(plan_.lanes);
      kernel_.Store(sums_, place, panels_ > 1 ? tile[i] + kernel_.Read(sums_, place) : tile[i]);
    }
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
  Expr packed_a_, packed_b_, corrections_, sums_;
};

}  // namespace

double EmitMatmul(KernelBuilder& kernel, const Formula& formula, const MatmulPlan& plan,
                  const Target& target) {
  kernel.NameSchedule("matmul");
  if (plan.streams_b) kernel.NameSchedule("streaming");
  MatmulScheduler(kernel, formula, plan, target).Run();
  return plan.work;
}

}  // namespace hlorun::codegen::cpu
