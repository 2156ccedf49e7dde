#include "codegen/cpu/schedules/matmul_plan.h"

#include <bit>

#include "codegen/cpu/schedules/masked_products.h"
#include "codegen/cpu/schedules/matmul_depth.h"
#include "codegen/cpu/schedules/vectors.h"
#include "codegen/kernel/index.h"
#include "codegen/kernel/loops.h"

namespace hlorun::codegen::cpu {
namespace {

double Real(int64_t count) { return static_cast<double>(count); }

// Each row of A that is read in place takes an address register, and perhaps a way of a cache set.
constexpr int64_t kMostRowsOfPlainA = 8;

// For one step along the depth: two multiply-adds and two loads a cycle, with a latency of four, or
// of six for pairs of bf16.
double TileCycles(const MatmulPlan& plan, int64_t rows, int64_t vectors) {
  const int64_t latency = plan.has_bf16_pairs() ? 6 : 4;
  return Real(std::max({rows * vectors, rows + vectors, 2 * latency})) / 2 + 0.3 * Real(vectors) +
         (rows <= kMostRowsOfPlainA ? 0.2 : 0.24) * Real(rows);
}

// Returns the cycles that one step along the depth takes over all tiles.
double ChooseTile(const Target& target, MatmulPlan& plan) {
  constexpr int64_t kMostRows = 14, kMostVectors = 6, kNarrowestInstruction = 4;
  const int64_t registers = target.vector_registers - (IsFloat(plan.sum_rep) ? 1 : 2);
  plan.lanes = std::min(LanesOf(target, plan.a->rep), CeilPowerOfTwo(plan.column_count()));
  if (plan.has_bf16_pairs()) plan.lanes = std::max(plan.lanes, kNarrowestInstruction);
  double least = INFINITY;
  for (int64_t vectors = 1; vectors <= kMostVectors; ++vectors) {
    for (int64_t rows = 1; rows <= kMostRows && (rows + 1) * vectors <= registers; ++rows) {
      const double cycles = Real(CeilDiv(plan.row_count(), rows) *
                                 CeilDiv(plan.column_count(), vectors * plan.lanes)) *
                            TileCycles(plan, rows, vectors);
      if (cycles < least)
        std::tie(least, plan.tile_rows, plan.tile_vectors) = std::tuple(cycles, rows, vectors);
    }
  }
  return least;
}

bool StreamsB(const Target& target, const MatmulPlan& plan) {
  constexpr int64_t kFewRows = 256;
  return plan.row_count() <= kFewRows &&
         plan.column_count() * Product(ExtentsOf(plan.depth)) * ByteWidth(plan.b->rep) >
             target.fewest_streamed_bytes;
}

// Up to this many rows, packing B would cost more than it saves.
constexpr int64_t kMostRowsForPlainB = 36;

int64_t DeepestPanel(const Target& target, const MatmulPlan& plan) {
  constexpr int64_t kPanelOfABytes = 16 << 10;
  // Where B lies along the depth, a shallow panel would read memory in short runs.
  const bool is_shallow = plan.streams_b && IsContiguousAlong({plan.b}, plan.columns);
  const int64_t most = is_shallow ? (plan.row_count() <= kMostRowsForPlainB ? 32 : 128)
                       : Product(ExtentsOf(plan.depth)) <= target.deepest_panel
                           ? target.deepest_panel
                           : 256;
  return std::min(
      {most, target.deepest_panel, kPanelOfABytes / (plan.tile_rows * ByteWidth(plan.a->rep))});
}

// A panel is whole inner axes and a chunk of the next. The last chunk may be short.
void ChoosePanel(const Target& target, MatmulPlan& plan) {
  constexpr int64_t kStepsPerPanelStart = 24;
  const int64_t deepest = DeepestPanel(target, plan);
  plan.panel.assign(plan.depth.size(), 1);
  for (int64_t d = std::ssize(plan.depth) - 1, inner = 1; d >= 0; inner *= plan.depth[d--].extent) {
    const int64_t extent = plan.depth[d].extent;
    const auto steps = [&](int64_t chunk) {
      return CeilDiv(extent, chunk) * (chunk * inner + kStepsPerPanelStart);
    };
    for (int64_t chunk = 2; chunk <= std::min(extent, deepest / inner); ++chunk) {
      if (steps(chunk) < steps(plan.panel[d])) plan.panel[d] = chunk;
    }
    if (plan.panel[d] < extent) break;
  }
}

void ChooseHowToRead(const Target& target, MatmulPlan& plan) {
  const auto stride = [&](Expr factor, const Axes& axes) {
    return factor->Is(Code::kLoad) && axes.size() == 1
               ? StrideAlong(factor->operands[1], axes[0].variable)
               : std::nullopt;
  };
  const bool has_few_rows = plan.row_count() <= kMostRowsForPlainB;
  plan.reads_b_in_place = has_few_rows && !plan.has_bf16_pairs() &&
                          stride(plan.b, plan.columns) == 1 && stride(plan.b, plan.depth);
  plan.prefetches_while_packing = plan.streams_b && has_few_rows && !plan.reads_b_in_place;
  plan.is_a_by_column =
      IsContiguousAlong({plan.a}, plan.rows) && !IsContiguousAlong({plan.a}, plan.depth);
  plan.trims_zeros = target.follows_mask && IsFloat(plan.sum_rep) && !plan.is_a_by_column &&
                     !plan.reads_b_in_place;
  // A sliver that is searched must not run past the end of the depth.
  const bool is_searched = plan.has_bf16_pairs() || plan.trims_zeros;
  plan.reads_a_in_place = plan.tile_rows <= kMostRowsOfPlainA && stride(plan.a, plan.depth) == 1 &&
                          (!is_searched || plan.depth[0].extent % plan.panel[0] == 0);
}

// Cycles to pack one element.
double PackingCycles(Expr factor, const Target& target) {
  return (CostOf(Exprs{factor}) + 4) / Real(LanesOf(target, factor->rep));
}

// Each block packs its own A and B, so few blocks are best. But cores are seldom equally fast, and
// the others wait for a part of the last block.
void ChooseBlocks(const Target& target, MatmulPlan& plan) {
  constexpr double kAwaitedShare = 0.1;
  const int64_t bytes = ByteWidth(plan.a->rep), batch = Product(ExtentsOf(plan.batch));
  const int64_t widest =
      std::max<int64_t>(1, target.cache_bytes * (plan.streams_b ? 1 : 2) / 5 /
                               (Product(plan.panel) * plan.tile_columns() * bytes));
  const int64_t threads = std::min(target.threads, TaskCountFor(plan.work));
  const double packing_a = PackingCycles(plan.a, target), packing_b = PackingCycles(plan.b, target);
  double least = INFINITY;
  const int64_t fewest_across = CeilDiv(plan.column_tiles(), widest);
  for (int64_t across = fewest_across; across < fewest_across + 2 * threads; ++across) {
    const int64_t width = CeilDiv(plan.column_tiles(), across);
    // With several panels, the block's partial sums are kept too.
    const int64_t sums_per_tile_row = plan.tile_rows * width * plan.tile_columns() * bytes;
    const int64_t tallest = Product(plan.panel_counts()) == 1
                                ? plan.row_tiles()
                                : std::max<int64_t>(1, 2 * target.cache_bytes / sums_per_tile_row);
    const int64_t fewest_down = CeilDiv(plan.row_tiles(), tallest);
    for (int64_t down = fewest_down; down < fewest_down + 8 * threads; ++down) {
      const int64_t height = CeilDiv(plan.row_tiles(), down);
      const double block =
          Real(height * width) * TileCycles(plan, plan.tile_rows, plan.tile_vectors) +
          Real(height * plan.tile_rows) * packing_a + Real(width * plan.tile_columns()) * packing_b;
      const int64_t blocks =
          batch * CeilDiv(plan.row_tiles(), height) * CeilDiv(plan.column_tiles(), width);
      const double cycles =
          block * (Real(CeilDiv(blocks, threads)) + (threads > 1 ? kAwaitedShare : 0));
      if (cycles < least)
        std::tie(least, plan.block_row_tiles, plan.block_column_tiles) =
            std::tuple(cycles, height, width);
    }
  }
}

// A large tile has work enough in one step to hide the loop. Integer sums would be regrouped across
// the steps, into more than the registers hold.
int64_t UnrolledSteps(const Target& target, const MatmulPlan& plan) {
  constexpr int64_t kLargestUnrolledTile = 16, kMostSteps = 4;
  if (!IsFloat(plan.sum_rep) || plan.work < target.least_unrolled_work ||
      plan.tile_rows * plan.tile_vectors > kLargestUnrolledTile)
    return 1;
  const int64_t steps = std::gcd(plan.panel_steps(), kMostSteps);
  return plan.reads_a_in_place || plan.reads_b_in_place ? std::gcd(steps, plan.depth[0].extent)
                                                        : steps;
}

MatmulPlan PlanWith(const Formula& formula, const Target& target, Expr a, Expr b) {
  MatmulPlan plan{Contraction::Of(formula, a, b), a->rep};
  ArrangeDepth(target, plan);
  const double step = ChooseTile(target, plan) +
                      Real(plan.row_count()) * PackingCycles(plan.a, target) +
                      Real(plan.column_count()) * PackingCycles(plan.b, target);
  plan.streams_b = StreamsB(target, plan);
  ChoosePanel(target, plan);
  ChooseHowToRead(target, plan);
  const bool stores_vectors =
      !plan.columns.empty() &&
      StrideAlong(formula.writes[0].index, plan.columns.back().variable) == 1;
  const double per_result =
      (CostOf(formula.Outputs()) + 4) / (stores_vectors ? Real(plan.lanes) : 1);
  constexpr double kSetUp = 100;
  plan.work = Real(Product(ExtentsOf(plan.batch))) *
              (kSetUp + step * Real(Product(ExtentsOf(plan.depth))) +
               per_result * Real(plan.row_count() * plan.column_count()));
  return plan;
}

}  // namespace

Dims MatmulPlan::panel_counts() const {
  Dims counts;
  for (size_t d = 0; d < depth.size(); ++d) counts.push_back(CeilDiv(depth[d].extent, panel[d]));
  return counts;
}

MatmulPlan PlanMatmul(const Formula& formula, const Target& target) {
  const Exprs& factors = formula.reduction.value().factors;
  MatmulPlan plan = std::ranges::min({PlanWith(formula, target, factors[0], factors[1]),
                                      PlanWith(formula, target, factors[1], factors[0])},
                                     {}, &MatmulPlan::work);
  ChooseBlocks(target, plan);
  plan.unrolled_steps = UnrolledSteps(target, plan);
  if (plan.columns.size() == 1) plan.is_visible = MaskOf(formula);
  return plan;
}

}  // namespace hlorun::codegen::cpu
