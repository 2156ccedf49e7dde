#include "codegen/cpu/schedules/matmul_plan.h"

#include <bit>

#include "codegen/cpu/schedules/vectors.h"
#include "codegen/kernel/index.h"
#include "codegen/kernel/loops.h"

namespace hlorun::codegen::cpu {
namespace {

double Real(int64_t count) { return static_cast<double>(count); }

// For one step along the depth: two multiply-adds and two loads a cycle, with a latency of four.
double TileCycles(int64_t rows, int64_t vectors) {
  return Real(std::max<int64_t>({rows * vectors, rows + vectors, 8})) / 2 + 0.3 * Real(vectors) +
         0.2 * Real(rows);
}

// Returns the cycles that one step along the depth takes over all tiles.
double ChooseTile(const Target& target, MatmulPlan& plan) {
  constexpr int64_t kMostRows = 14, kMostVectors = 6;
  const int64_t registers = target.vector_registers - (IsFloat(plan.a->rep) ? 1 : 2);
  plan.lanes = std::min(target.LanesOf(plan.a->rep), CeilPowerOfTwo(plan.column_count()));
  double least = INFINITY;
  for (int64_t vectors = 1; vectors <= kMostVectors; ++vectors) {
    for (int64_t rows = 1; rows <= kMostRows && (rows + 1) * vectors <= registers; ++rows) {
      const double cycles = Real(CeilDiv(plan.row_count(), rows) *
                                 CeilDiv(plan.column_count(), vectors * plan.lanes)) *
                            TileCycles(rows, vectors);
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
  const int64_t most = plan.streams_b ? (plan.row_count() <= kMostRowsForPlainB ? 32 : 128)
                       : Product(ExtentsOf(plan.depth)) <= target.deepest_panel
                           ? target.deepest_panel
                           : 256;
  return std::min(
      {most, target.deepest_panel, kPanelOfABytes / (plan.tile_rows * ByteWidth(plan.a->rep))});
}

// A panel is whole inner axes and a chunk of the next. A last chunk that is short is filled with
// zeros.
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

// Each row of A takes an address register, and perhaps a way of one cache set.
void ChooseWhatToPack(MatmulPlan& plan) {
  constexpr int64_t kMostRowsOfPlainA = 8;
  if (plan.depth.size() != 1 || plan.depth[0].extent % plan.panel[0] != 0) return;
  const auto stride = [](Expr factor, const Axis& axis) {
    return factor->Is(Code::kLoad) ? StrideAlong(factor->operands[1], axis.variable) : std::nullopt;
  };
  plan.reads_a_in_place = plan.tile_rows <= kMostRowsOfPlainA && stride(plan.a, plan.depth[0]) == 1;
  plan.reads_b_in_place = plan.row_count() <= kMostRowsForPlainB && plan.columns.size() == 1 &&
                          stride(plan.b, plan.columns[0]) == 1 && stride(plan.b, plan.depth[0]);
}

// Cycles to pack one element.
double PackingCycles(Expr factor, const Target& target) {
  return (CostOf(Exprs{factor}) + 4) / Real(target.LanesOf(factor->rep));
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
      const double block = Real(height * width) * TileCycles(plan.tile_rows, plan.tile_vectors) +
                           Real(height * plan.tile_rows) * packing_a +
                           Real(width * plan.tile_columns()) * packing_b;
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

// The type that a factor was widened to s32 from, or else its own.
Rep NarrowRep(Expr x) {
  if (x->Is(Code::kSelect) && x->operands[2]->IsConstant(0)) return NarrowRep(x->operands[1]);
  return x->rep == Rep::kS32 && x->Is(Code::kConvert) ? x->operands[0]->rep : x->rep;
}

bool FitsInS16(Expr x) {
  return x->rep == Rep::kS32 && (BitWidth(NarrowRep(x)) <= 8 || NarrowRep(x) == Rep::kS16);
}

// Processors multiply two or four pairs of small integers faster than one pair of large ones.
void GroupSteps(const Target& target, MatmulPlan& plan) {
  if (!FitsInS16(plan.a) || !FitsInS16(plan.b) || plan.depth.empty() || plan.column_count() == 1)
    return;
  const bool takes_bytes =
      target.multiplies_bytes && BitWidth(NarrowRep(plan.a)) <= 8 && NarrowRep(plan.b) == Rep::kS8;
  plan.multiply_add = takes_bytes ? Code::kAddByteProducts : Code::kAddPairProducts;
  plan.is_a_raised = takes_bytes && NarrowRep(plan.a) == Rep::kS8;
  const int64_t size = takes_bytes ? 4 : 2, bits = 32 / size;
  const Axis steps = plan.depth.back();
  plan.depth.back() = Axis::Make(*plan.a->pool, CeilDiv(steps.extent, size), Role::kReduced);
  for (Expr* factor : {&plan.a, &plan.b}) {
    Expr group;
    for (int64_t i = 0; i < size; ++i) {
      const Expr step = plan.depth.back().variable * size + i;
      const Expr value =
          Select(step < steps.extent, Substitution().With(steps.variable, step)(*factor), 0);
      const Expr field = (value & ((1 << bits) - 1)) << (i * bits);
      group = group ? group | field : field;
    }
    *factor = group;
  }
  if (plan.is_a_raised) plan.a = plan.a ^ MatmulPlan::kRaisedZeros;
}

// Packing reads memory in the order of the depth. A sum over a batch would have that axis last.
void SortDepthByStride(MatmulPlan& plan) {
  const std::vector<Expr> nodes = NodesOf(Exprs{plan.a, plan.b});
  std::ranges::stable_sort(plan.depth, std::greater(), [&](const Axis& axis) {
    int64_t strides = 0;
    for (const Expr x : nodes) {
      if (x->Is(Code::kLoad))
        strides += std::abs(StrideAlong(x->operands[1], axis.variable).value_or(0));
    }
    return strides;
  });
}

MatmulPlan PlanWith(const Formula& formula, const Target& target, Expr a, Expr b) {
  MatmulPlan plan{Contraction::Of(formula, a, b)};
  SortDepthByStride(plan);
  GroupSteps(target, plan);
  const double step = ChooseTile(target, plan) +
                      Real(plan.row_count()) * PackingCycles(plan.a, target) +
                      Real(plan.column_count()) * PackingCycles(plan.b, target);
  plan.streams_b = StreamsB(target, plan);
  ChoosePanel(target, plan);
  ChooseWhatToPack(plan);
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
  // Integer sums would be regrouped across the steps, into more than the registers hold.
  if (IsFloat(plan.a->rep) && plan.work >= target.least_unrolled_work) plan.most_unrolled_steps = 4;
  return plan;
}

}  // namespace hlorun::codegen::cpu
