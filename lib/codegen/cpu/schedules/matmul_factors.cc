#include "codegen/cpu/schedules/matmul_factors.h"

#include "codegen/cpu/schedules/prefetch.h"
#include "codegen/cpu/schedules/schedules.h"
#include "codegen/kernel/index.h"

namespace hlorun::codegen::cpu {
namespace {

// A position in a tile. The last tile repeats the last of `count` in place of those that it lacks.
Expr Inside(Expr tile, int64_t tile_size, int64_t offset, int64_t count) {
  const Expr position = tile * tile_size + offset;
  return offset > (count - 1) % tile_size ? Min(position, count - 1) : position;
}

}  // namespace

// A is packed the way that it lies in memory.
MatmulFactors::MatmulFactors(KernelBuilder& kernel, const MatmulPlan& plan, const Target& target)
    : kernel_(kernel),
      plan_(plan),
      target_(target),
      pool_(kernel.pool()),
      band_rows_(plan.tile_rows) {
  if (!plan.is_a_by_column) {
    // The extra vector keeps the rows in different cache sets.
    a_row_stride_ = RoundUp(plan.panel_steps(), plan.lanes) + plan.lanes;
  } else if (plan.rows.size() == 1) {
    // One sliver would use only a part of each cache line that it reads, so a band of them is
    // packed side by side. With several axes of rows, that would take gathers.
    constexpr int64_t kBandRows = 48;
    band_slivers_ = std::min(plan.block_row_tiles, kBandRows / plan.tile_rows);
    band_rows_ = RoundUp(band_slivers_ * plan.tile_rows, plan.lanes);
  }
  if (plan.is_a_by_column) a_step_stride_ = band_rows_;
  packed_a_ = kernel.Scratch(plan.a->rep, band_rows_ * std::max(plan.panel_steps(), a_row_stride_));
  packed_b_ = kernel.Scratch(plan.b->rep, plan.panel_steps() * plan.block_columns());
}

// `position` is along `axes`, which are the rows or the columns.
MatmulFactors::PanelWalk MatmulFactors::Walk(Expr factor, const Axes& axes, const Panel& panel,
                                             Expr position) const {
  const Exprs corner = Unflatten(panel.number, plan_.panel_counts());
  PanelWalk walk;
  Exprs depth;
  Expr is_inside = pool_.Bool(true);
  for (size_t d = 0; d < corner.size(); ++d) {
    walk.axes.push_back(Axis::Make(pool_, plan_.panel[d]));
    depth.push_back(corner[d] * plan_.panel[d] + walk.axes[d].variable);
    is_inside = is_inside & (depth[d] < plan_.depth[d].extent);
  }
  walk.step = Flatten(pool_, VariablesOf(walk.axes), plan_.panel);
  walk.value =
      Select(is_inside,
             Placed(panel.batch, axes, position).With(VariablesOf(plan_.depth), depth)(factor), 0);
  // What lies past the last row or column is arbitrary, and must not look like a denormal.
  if (plan_.has_bf16_pairs())
    walk.value = Select(position < Product(ExtentsOf(axes)), walk.value, 0);
  return walk;
}

MatmulFactors::PanelWalk MatmulFactors::WalkA(const Panel& panel, Expr row) const {
  return Walk(plan_.a, plan_.rows, panel, panel.first_row_tile * plan_.tile_rows + row);
}

MatmulFactors::PanelWalk MatmulFactors::WalkB(const Panel& panel, Expr column) const {
  return Walk(plan_.b, plan_.columns, panel,
              panel.first_column_tile * plan_.tile_columns() + column);
}

Expr MatmulFactors::StartOfSliver(Expr row_tile) const {
  return Mod(row_tile, band_slivers_) * plan_.tile_rows;
}

void MatmulFactors::PackSliver(const Panel& panel, Expr row_tile) {
  if (plan_.reads_a_in_place) return;
  const Axis row = Axis::Make(pool_, band_rows_);
  const PanelWalk walk = WalkA(panel, row_tile * plan_.tile_rows + row.variable);
  kernel_.If(Equal(StartOfSliver(row_tile), 0), [&] {
    EmitPacking(kernel_,
                plan_.is_a_by_column ? Join(walk.axes, Axes{row}) : Join(Axes{row}, walk.axes),
                {packed_a_, row.variable * a_row_stride_ + walk.step * a_step_stride_, walk.value},
                target_);
  });
}

void MatmulFactors::PackB(const Panel& panel, const Panel& next) {
  if (plan_.reads_b_in_place) return;
  const int64_t width = plan_.tile_columns();
  const Axis tile = Axis::Make(pool_, plan_.block_column_tiles), column = Axis::Make(pool_, width);
  const auto [axes, step, value] = WalkB(panel, tile.variable * width + column.variable);
  Exprs upcoming;
  if (plan_.prefetches_while_packing) {
    const PanelWalk ahead = WalkB(next, tile.variable * width + column.variable);
    upcoming =
        LargeLoadsOf(Substitution().With(VariablesOf(ahead.axes), VariablesOf(axes))(ahead.value));
  }
  EmitPacking(
      kernel_,
      IsContiguousAlong({plan_.b}, plan_.columns) ? Join(axes, Axes{tile, column})
                                                  : Join(Axes{tile}, axes, Axes{column}),
      {packed_b_, (tile.variable * plan_.panel_steps() + step) * width + column.variable, value},
      target_, upcoming);
}

Expr MatmulFactors::InPlace(Expr now, Expr load, const Substitution& at, const Panel& panel,
                            Expr step) const {
  const Expr depth = panel.number * plan_.panel_steps() + step;
  return LoadAfter(now, load->operands[0],
                   at.With(plan_.depth[0].variable, depth)(load->operands[1]));
}

Expr MatmulFactors::ElementOfA(Expr now, const Panel& panel, Expr row_tile, int64_t row,
                               Expr step) const {
  if (!plan_.reads_a_in_place) {
    return LoadAfter(now, packed_a_,
                     StartOfSliver(row_tile) + step * a_step_stride_ + row * a_row_stride_);
  }
  const Expr position =
      Inside(panel.first_row_tile + row_tile, plan_.tile_rows, row, plan_.row_count());
  return InPlace(now, plan_.a, Placed(panel.batch, plan_.rows, position), panel, step);
}

Expr MatmulFactors::PlainB(Expr now, const Panel& panel, Expr column_tile, int64_t vector,
                           Expr step) const {
  const Expr column = Inside(panel.first_column_tile + column_tile, plan_.tile_columns(),
                             vector * plan_.lanes, plan_.column_count());
  return InPlace(now, plan_.b, Placed(panel.batch, plan_.columns, column + pool_.Lane(plan_.lanes)),
                 panel, step);
}

Runs MatmulFactors::RunsOfSliver(const Panel& panel, Expr row_tile) const {
  const Expr now = kernel_.Now();
  if (plan_.is_a_by_column) {
    // A vector for each step, without the rows of the next sliver.
    const int64_t lanes = CeilPowerOfTwo(plan_.tile_rows);
    return {
        plan_.panel_steps() * lanes, lanes, [=, this](Expr place) {
          const Expr row = Mod(place, lanes),
                     start = StartOfSliver(row_tile) + FloorDiv(place, lanes) * a_step_stride_;
          return Exprs{Select(row < plan_.tile_rows, LoadAfter(now, packed_a_, start + row), 0)};
        }};
  }
  return {plan_.panel_steps(), LanesOf(target_, plan_.a->rep), [=, this](Expr step) {
            Exprs rows;
            for (int64_t row = 0; row < plan_.tile_rows; ++row)
              rows.push_back(ElementOfA(now, panel, row_tile, row, step));
            return rows;
          }};
}

Runs MatmulFactors::RunsOfPackedB(Expr column_tile) const {
  const Expr now = kernel_.Now();
  const int64_t size = plan_.panel_steps() * plan_.tile_columns();
  return {size, LanesOf(target_, plan_.a->rep),
          [=, this](Expr place) { return Exprs{PackedB(now, column_tile * size + place)}; }};
}

std::vector<Prefetch> MatmulFactors::LookAhead(const Panel& panel, const Panel& next, Expr row_tile,
                                               Expr share, int64_t shares) const {
  const int64_t slivers = band_slivers_;
  const Axis row = Axis::Make(pool_, slivers * plan_.tile_rows),
             column = Axis::Make(pool_, plan_.block_columns());
  const PanelWalk a = WalkA(panel, (FloorDiv(row_tile, slivers) + 1) * row.extent + row.variable),
                  b = WalkB(next, column.variable);
  return Join(PrefetchesFor(a.value, Join(Axes{row}, a.axes),
                            Mod(row_tile, slivers) * shares + share, slivers * shares),
              plan_.prefetches_while_packing
                  ? std::vector<Prefetch>()
                  : PrefetchesFor(b.value, Join(b.axes, Axes{column}), row_tile * shares + share,
                                  plan_.block_row_tiles * shares));
}

}  // namespace hlorun::codegen::cpu
