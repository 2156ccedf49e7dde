// Maps and scatters. An operand that is contiguous along another axis than the result is read in
// square tiles, which are transposed in registers.
#include "codegen/cpu/schedules/interleaving.h"
#include "codegen/cpu/schedules/schedules.h"
#include "codegen/cpu/schedules/vectors.h"
#include "codegen/kernel/index.h"
#include "codegen/kernel/loops.h"

namespace hlorun::codegen::cpu {
namespace {

// Swaps ever smaller blocks across the diagonal.
Exprs Transposed(Exprs rows) {
  const int64_t size = std::ssize(rows);
  for (int64_t block = size / 2; block > 0; block /= 2) {
    Dims upper, lower;
    for (int64_t lane = 0; lane < size; ++lane) {
      upper.push_back((lane & block) != 0 ? size + lane - block : lane);
      lower.push_back((lane & block) != 0 ? size + lane : lane + block);
    }
    for (int64_t row = 0; row < size; ++row) {
      if ((row & block) != 0) continue;
      const Exprs pair = {rows[row], rows[row + block]};
      rows[row] = Shuffle(pair, upper);
      rows[row + block] = Shuffle(pair, lower);
    }
  }
  return rows;
}

struct Transposition {
  Axis rows;    // along which...
  Exprs loads;  // ...these are contiguous
  int64_t size;
};

std::optional<Transposition> FindTransposition(const Formula& formula, const VectorAxis& vectors,
                                               const Target& target) {
  constexpr int64_t kMostNodes = 1200, kSmallestTile = 4;
  const std::vector<Expr> nodes = NodesOf(formula.Outputs());
  for (const Axis& axis : formula.axes) {
    Transposition found{axis, {}, std::min(vectors.lanes, target.LanesOf(Rep::kF32))};
    std::ranges::copy_if(nodes, std::back_inserter(found.loads), [&](Expr x) {
      return x->Is(Code::kLoad) && StrideAlong(x->operands[1], axis.variable) == 1 &&
             std::abs(StrideAlong(x->operands[1], vectors.axis.variable).value_or(INT32_MAX)) >
                 kLargestShuffledStride;
    });
    while (found.size >= 2 * axis.extent || found.size * std::ssize(nodes) > kMostNodes)
      found.size /= 2;
    if (!found.loads.empty() && found.size >= kSmallestTile) return found;
  }
  return std::nullopt;
}

void EmitTransposingMap(KernelBuilder& kernel, const Formula& formula, const Axis& columns,
                        const Transposition& tile, int64_t tasks) {
  const VectorAxis across{columns, tile.size}, down{tile.rows, tile.size};
  Nest(kernel, formula.axes, {{tile.rows, tile.size}, {columns, tile.size}}, tasks,
       [&](const Substitution& at, const Exprs& starts) {
         std::vector<Exprs> loaded(tile.size);  // by row, then by load
         for (const Expr load : tile.loads) {
           Exprs vectors;
           for (int64_t i = 0; i < tile.size; ++i)
             vectors.push_back(Spread(
                 down.From(at.With(columns.variable, starts[1] + i), starts[0])(load), tile.size));
           for (int64_t row = 0; const Expr vector : Transposed(vectors))
             loaded[row++].push_back(vector);
         }
         for (int64_t row = 0; row < tile.size; ++row) {
           const Substitution point =
               across.From(at.With(tile.rows.variable, starts[0] + row), starts[1])
                   .With(tile.loads, loaded[row]);
           kernel.If(starts[0] + row < tile.rows.extent,
                     [&] { across.Store(kernel, formula.WritesAt(point), starts[1]); });
         }
       });
}

void EmitVectorMap(KernelBuilder& kernel, const Formula& formula, const VectorAxis& vectors,
                   const std::optional<Transposition>& tile) {
  const int64_t tasks = TaskCountFor(vectors.work);
  if (tile) return EmitTransposingMap(kernel, formula, vectors.axis, *tile, tasks);
  Nest(kernel, formula.axes, {{vectors.axis, vectors.lanes}}, tasks,
       [&](const Substitution& at, const Exprs& starts) {
         vectors.Store(kernel, formula.WritesAt(vectors.From(at, starts[0])), starts[0]);
       });
}

// A long formula is a few long chains of steps that each wait for the last. Two vectors at a time
// fill those waits.
bool IsWorthPairing(const Formula& formula, const VectorAxis& vectors, const Target& target) {
  constexpr double kLeastCost = 20, kMostCost = 500;
  const double cost = CostOf(formula.Outputs());
  const auto is_plain = [&](Expr index) {
    const std::optional<int64_t> stride = StrideAlong(index, vectors.axis.variable);
    return stride >= 0 && stride <= 2;
  };
  return vectors.lanes > 1 && vectors.work >= target.least_paired_work && cost >= kLeastCost &&
         cost <= kMostCost && (vectors.vector_count() % 2 == 0 || vectors.vector_count() > 16) &&
         std::ranges::all_of(formula.writes, is_plain, &Write::index) &&
         std::ranges::all_of(NodesOf(formula.Outputs()), [&](Expr x) {
           return !x->Is(Code::kLoad) || is_plain(x->operands[1]);
         });
}

VectorAxis BestAxis(const Formula& formula, const Target& target) {
  return ChooseVectorAxis(formula, target, [](const Axis&) { return true; });
}

}  // namespace

double EmitMap(KernelBuilder& kernel, const Formula& formula, const Target& target) {
  VectorAxis vectors = BestAxis(formula, target);
  if (const std::optional<Formula> unrolled = WithChannelsUnrolled(formula)) {
    if (BestAxis(*unrolled, target).work < vectors.work) return EmitMap(kernel, *unrolled, target);
  }
  const std::optional<Transposition> tile = FindTransposition(formula, vectors, target);
  const bool has_channels = vectors.lanes > 1 && formula.writes.size() > 1 &&
                            formula.writes[0].array == formula.writes[1].array &&
                            StrideAlong(formula.writes[0].index, vectors.axis.variable) > 2;
  if (!tile && IsWorthPairing(formula, vectors, target)) vectors.lanes *= 2;
  kernel.NameSchedule(tile ? "transposing-map" : has_channels ? "interleaving-map" : "map");
  EmitVectorMap(kernel, formula, vectors, tile);
  return vectors.work;
}

void EmitPacking(KernelBuilder& kernel, const Formula& formula, const Target& target) {
  const VectorAxis vectors = BestAxis(formula, target);
  EmitVectorMap(kernel, formula, vectors, FindTransposition(formula, vectors, target));
}

// Every task goes through all the indices in order, for its own part of each slice.
double EmitScatter(KernelBuilder& kernel, const Formula& formula, const Target& target) {
  kernel.NameSchedule("scatter");
  const VectorAxis vectors = ChooseVectorAxis(formula, target, [&](const Axis& axis) {
    const auto is_contiguous = [&](const Write& write) {
      return StrideAlong(write.index, axis.variable) == 1;
    };
    return axis.role != Role::kOrdered && !DependsOn(formula.condition, axis.variable) &&
           std::ranges::all_of(formula.writes, is_contiguous);
  });
  const Axes parallel = formula.AxesOf(Role::kParallel);
  Axes in_order = Join(formula.AxesOf(Role::kOrdered), formula.AxesOf(Role::kOverlapping));
  std::erase_if(in_order, [&](const Axis& axis) { return axis.variable == vectors.axis.variable; });
  const int64_t tasks = TaskCountFor(vectors.work);
  const bool shares_slices = vectors.axis.role == Role::kParallel &&
                             Product(ExtentsOf(parallel)) < target.threads * vectors.axis.extent;
  const int64_t chunk =
      CeilDiv(vectors.vector_count(), shares_slices ? std::min(tasks, target.threads) : 1);

  Nest(kernel, parallel, {{vectors.axis, chunk * vectors.lanes}}, tasks,
       [&](const Substitution& at, const Exprs& starts) {
         FoldAxes(kernel, in_order, at, {}, 1, [&](Substitution& slice, const Exprs& none) {
           const Expr first = FloorDiv(starts[0], vectors.lanes);
           kernel.For(first, Min(first + chunk, vectors.vector_count()), [&](Expr vector) {
             Substitution point = vectors.From(slice, vector * vectors.lanes);
             kernel.If(point(formula.condition), [&] {
               vectors.Store(kernel, formula.WritesAt(point.With(formula.moment, kernel.Now())),
                             vector * vectors.lanes);
             });
           });
           return none;
         });
       });
  return vectors.work;
}

}  // namespace hlorun::codegen::cpu
