// The packed matrix multiply. For each panel of the depth, a task copies its part of B into tiles
// that are read straight through, and then goes down its rows a tile at a time: it packs that
// sliver of A, multiplies it by every tile of B, and after the last panel runs the epilogue on the
// finished rows. The inner loop also prefetches what will be packed next, so memory and arithmetic
// are busy at once.
#include "codegen/cpu/schedules/denormal_guard.h"
#include "codegen/cpu/schedules/epilogue.h"
#include "codegen/cpu/schedules/masked_products.h"
#include "codegen/cpu/schedules/matmul_factors.h"
#include "codegen/cpu/schedules/schedules.h"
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
        factors_(kernel, plan, target),
        steps_(plan.panel_steps()),
        panels_(Product(plan.panel_counts())),
        sums_(kernel.Scratch(plan.sum_rep,
                             (panels_ == 1 ? 1 : plan.block_row_tiles) * strip_size())) {
    if (plan.is_a_raised) corrections_ = kernel.Scratch(plan.sum_rep, plan.block_columns());
    if (plan.has_bf16_pairs()) floors_ = kernel.Scratch(Rep::kU16, plan.block_column_tiles);
    if (plan.trims_zeros) fewest_steps_ = kernel.Scratch(Rep::kU16, plan.block_column_tiles);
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
  // A tile of C, and how it goes through one panel.
  struct Tile {
    Expr row, column;
    Expr steps;  // from the first. Any after them may be left out
    Expr may_meet_denormals;
  };

  // A strip is a row of tiles.
  int64_t strip_size() const { return plan_.tile_rows * plan_.block_columns(); }

  void ForUpTo(Expr left, int64_t most, absl::FunctionRef<void(Expr)> body) {
    kernel_.For(pool_.Index(0), Min(left, most), body);
  }

  void RunPanel(const Panel& panel, const Panel& next) {
    factors_.PackB(panel, next);
    if (corrections_ || floors_ || fewest_steps_)
      kernel_.For(plan_.block_column_tiles, [&](Expr column_tile) { SurveyB(column_tile); });
    ForUpTo(-panel.first_row_tile + plan_.row_tiles(), plan_.block_row_tiles,
            [&](Expr row_tile) { RunStrip(panel, next, row_tile); });
  }

  // Works out what every strip will need to know of one packed tile.
  void SurveyB(Expr column_tile) {
    if (corrections_) return FindCorrections(column_tile);
    const Runs b = factors_.RunsOfPackedB(column_tile);
    if (floors_) kernel_.Store(floors_, column_tile, ExponentFloor(LeastExponents(kernel_, b)));
    if (fewest_steps_) {
      kernel_.Store(fewest_steps_, column_tile,
                    Select(IsAllFinite(kernel_, b), Like(fewest_steps_, 0), steps_));
    }
  }

  // Raising A adds the same to every row of a column's sums, so they start that much below zero.
  void FindCorrections(Expr column_tile) {
    const Expr now = kernel_.Now(), lane = pool_.Lane(plan_.lanes);
    const Expr zeros = Spread(Like(plan_.a, 0), plan_.lanes),
               raised = Like(plan_.a, MatmulPlan::kRaisedZeros);
    const int64_t width = plan_.tile_columns();
    const Exprs excess =
        kernel_.Fold(steps_, Exprs(plan_.tile_vectors, zeros), [&](Expr step, Exprs sums) {
          for (int64_t i = 0; i < plan_.tile_vectors; ++i) {
            const Expr place = (column_tile * steps_ + step) * width + i * plan_.lanes + lane;
            sums[i] = Make(plan_.multiply_add, {raised, factors_.PackedB(now, place), sums[i]});
          }
          return sums;
        });
    for (int64_t i = 0; i < plan_.tile_vectors; ++i)
      kernel_.Store(corrections_, column_tile * width + i * plan_.lanes + lane, -excess[i]);
  }

  void RunStrip(const Panel& panel, const Panel& next, Expr row_tile) {
    const Expr sums = row_tile * (panels_ == 1 ? 0 : strip_size());
    factors_.PackSliver(panel, row_tile);
    const Runs a = factors_.RunsOfSliver(panel, row_tile);
    const Expr exponents = floors_ ? LeastExponents(kernel_, a) : Expr();
    const Expr nonzero_steps = fewest_steps_ ? LengthBeforeZeros(kernel_, a) : StepsOf(panel);
    if (panels_ > 1) kernel_.If(Equal(panel.number, 0), [&] { ClearStrip(sums); });
    ForUpTo(-panel.first_column_tile + plan_.column_tiles(), plan_.block_column_tiles,
            [&](Expr column_tile) {
              Tile tile{row_tile, column_tile, nonzero_steps, pool_.Bool(false)};
              if (fewest_steps_) {
                const Expr fewest = Convert(kernel_.Read(fewest_steps_, column_tile), Rep::kIndex);
                tile.steps = Max(tile.steps, Min(fewest, steps_));
              }
              if (plan_.is_visible) tile.steps = Select(IsVisible(panel, tile), tile.steps, 0);
              if (floors_)
                tile.may_meet_denormals = AnyLane(exponents < kernel_.Read(floors_, column_tile));
              AddTile(MultiplyTile(panel, next, tile), sums + column_tile * plan_.tile_columns());
            });
    kernel_.If(Equal(panel.number, panels_ - 1), [&] {
      EmitEpilogue(
          kernel_, formula_, plan_,
          {panel.batch, sums_, sums, (panel.first_row_tile + row_tile) * plan_.tile_rows,
           panel.first_column_tile * plan_.tile_columns(), plan_.tile_rows, plan_.block_columns()},
          plan_.lanes);
    });
  }

  // Packing fills a short last panel with zeros, but a factor that is read in place just ends.
  Expr StepsOf(const Panel& panel) const {
    if (!plan_.reads_a_in_place && !plan_.reads_b_in_place) return pool_.Index(steps_);
    return Min(panel.number * -steps_ + plan_.depth[0].extent, steps_);
  }

  void ClearStrip(Expr sums) {
    const Axis place = Axis::Make(pool_, strip_size());
    EmitPacking(kernel_, {place}, {sums_, sums + place.variable, Like(sums_, 0)}, target_);
  }

  // Whether the epilogue keeps any sum of the tile.
  Expr IsVisible(const Panel& panel, const Tile& tile) {
    const Expr first_row = (panel.first_row_tile + tile.row) * plan_.tile_rows,
               first_column = (panel.first_column_tile + tile.column) * plan_.tile_columns();
    return kernel_.Fold(plan_.tile_rows, {pool_.Bool(false)}, [&](Expr row, const Exprs& before) {
      const Substitution at = Placed(panel.batch, plan_.rows, first_row + row);
      Expr visible = pool_.Bool(false);
      for (int64_t i = 0; i < plan_.tile_vectors; ++i) {
        const Expr columns = first_column + i * plan_.lanes + pool_.Lane(plan_.lanes);
        visible = visible | Placed(at, plan_.columns, columns)(plan_.is_visible);
      }
      return Exprs{before[0] | AnyLane(visible)};
    })[0];
  }

  // The inner loop's state is the sums, row by row, and then the place in packed B, which is
  // cheaper to carry than to compute.
  Exprs StartOfTile(Expr now, Expr column_tile) const {
    Exprs start;
    for (int64_t i = 0; i < plan_.tile_rows * plan_.tile_vectors; ++i) {
      const Expr column = column_tile * plan_.tile_columns() + i % plan_.tile_vectors * plan_.lanes;
      start.push_back(corrections_ ? LoadAfter(now, corrections_, column + pool_.Lane(plan_.lanes))
                                   : Spread(Like(sums_, 0), plan_.lanes));
    }
    start.push_back(column_tile * steps_ * plan_.tile_columns());
    return start;
  }

  // The products are computed in this order, in which the registers are enough.
  Exprs AddProducts(Expr now, const Panel& panel, const Tile& tile, Expr step, Exprs state,
                    absl::FunctionRef<Expr(Expr a, Expr b, Expr sum)> multiply_add) {
    for (int64_t i = 0; i < plan_.tile_rows * plan_.tile_vectors; ++i) {
      const int64_t vector = i % plan_.tile_vectors;
      const Expr a = factors_.ElementOfA(now, panel, tile.row, i / plan_.tile_vectors, step);
      const Expr b = plan_.reads_b_in_place
                         ? factors_.PlainB(now, panel, tile.column, vector, step)
                         : factors_.PackedB(
                               now, state.back() + vector * plan_.lanes + pool_.Lane(plan_.lanes));
      state[i] = kernel_.Compute(multiply_add(a, b, state[i]));
    }
    return state;
  }

  Exprs MultiplyTile(const Panel& panel, const Panel& next, const Tile& tile) {
    const Expr now = kernel_.Now(), zero = pool_.Index(0);
    // Of this loop and the next, at most one makes any trips.
    const Exprs start =
        kernel_.Fold(zero, Select(tile.may_meet_denormals, tile.steps * 2, 0),
                     StartOfTile(now, tile.column), [&](Expr number, const Exprs& before) {
                       const Expr half = Mod(number, 2);
                       Exprs state = AddProducts(now, panel, tile, FloorDiv(number, 2), before,
                                                 std::bind_front(AddHalfProduct, half));
                       state.back() = state.back() + half * plan_.tile_columns();
                       return state;
                     });

    const int64_t copies = plan_.unrolled_steps;
    const Expr rounds = FloorDiv(tile.steps + (copies - 1), copies);
    const auto add_round = [&](Expr round, Exprs state) {
      for (int64_t i = 0; i < copies; ++i) {
        state = AddProducts(now, panel, tile, round * copies + i, std::move(state),
                            [&](Expr a, Expr b, Expr sum) {
                              return Make(plan_.multiply_add, sum->rep, {a, b, sum});
                            });
        state.back() = state.back() + plan_.tile_columns();
      }
      return state;
    };
    const Axis chunk = Axis::Make(
        pool_, CeilDiv(steps_ * plan_.tile_rows * plan_.tile_vectors, kProductsPerChunk));
    const std::vector<Prefetch> prefetches =
        factors_.LookAhead(panel, next, tile.row, tile.column * chunk.extent + chunk.variable,
                           plan_.block_column_tiles * chunk.extent);
    const int64_t length = prefetches.empty() ? 1 : CeilDiv(steps_ / copies, chunk.extent);
    const auto add_chunk = [&](Expr number, const Exprs& before) {
      Substitution at = Substitution().With(chunk.variable, number);
      for (const auto& [array, index] : prefetches) kernel_.Prefetch(array, at(index));
      const Expr first = number * length;
      return kernel_.Fold(first, length == 1 ? first + 1 : Min(first + length, rounds), before,
                          add_round);
    };
    const Expr chunks = FloorDiv(rounds + (length - 1), length);
    Exprs sums =
        kernel_.Fold(zero, Select(tile.may_meet_denormals, zero, chunks), start, add_chunk);
    sums.pop_back();
    return sums;
  }

  void AddTile(const Exprs& tile, Expr corner) {
    for (int64_t i = 0; i < std::ssize(tile); ++i) {
      const Expr place = corner + i / plan_.tile_vectors * plan_.block_columns() +
                         i % plan_.tile_vectors * plan_.lanes + pool_.Lane(plan_.lanes);
      // A sum that has underflowed to -0 must not show whether zeros were added to it.
      const Expr alone = plan_.trims_zeros ? tile[i] + 0 : tile[i];
      kernel_.Store(sums_, place, panels_ > 1 ? tile[i] + kernel_.Read(sums_, place) : alone);
    }
  }

  const Formula& formula_;
  const MatmulPlan& plan_;
  const Target& target_;
  Pool& pool_;
  KernelBuilder& kernel_;
  MatmulFactors factors_;
  int64_t steps_;  // in a panel
  int64_t panels_;
  Expr sums_;
  // Scratch arrays that only some plans have.
  Expr corrections_;   // for each column of B, where A is raised
  Expr floors_;        // for each tile of B, its ExponentFloor
  Expr fewest_steps_;  // for each tile of B, all steps if a zero times it may be NaN, or else 0
};

}  // namespace

double EmitMatmul(KernelBuilder& kernel, const Formula& formula, const MatmulPlan& plan,
                  const Target& target) {
  kernel.NameSchedule("matmul");
  kernel.PromiseToWriteOnce();
  if (plan.streams_b) kernel.NameSchedule("streaming");
  if (plan.is_visible) kernel.NameSchedule("hidden-tiles");
  if (plan.trims_zeros) kernel.NameSchedule("zero-tails");
  MatmulScheduler(kernel, formula, plan, target).Run();
  return plan.work;
}

}  // namespace hlorun::codegen::cpu
