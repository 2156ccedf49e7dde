// Reductions whose terms may be regrouped are shared among threads, in a fixed order.
#include "codegen/gpu/schedules/bands.h"
#include "codegen/gpu/schedules/thread_group.h"
#include "codegen/kernel/contraction.h"
#include "codegen/kernel/index.h"
#include "codegen/kernel/loops.h"

namespace hlorun::codegen::gpu {
namespace {

// A thread should have this many terms, to pay for combining its total with the others.
constexpr int64_t kTermsPerThread = 8;
// Up to this many terms a thread, a second kernel would cost more than it saves.
constexpr int64_t kMostTermsInOneBand = 64;

int64_t BandsToFill(int64_t threads, int64_t terms_per_thread) {
  if (terms_per_thread <= kMostTermsInOneBand) return 1;
  return std::min(CeilDiv(kThreadsWanted, threads), terms_per_thread / kTermsPerThread);
}

int64_t CopiesAhead(const Formula& formula) {
  return std::min(kLoadsAhead, CopiesAllowed(formula.Inputs()));
}

// A group for each result, along its row of terms.
void AddRowReduction(Routine& routine, const Formula& whole) {
  const Axes parallel = whole.AxesOf(Role::kParallel);
  const int64_t results = whole.PointCount(Role::kParallel),
                length = whole.PointCount(Role::kReduced);
  const bool is_commutative = whole.reduction.value().is_commutative;
  const int64_t wanted =
      is_commutative ? std::max(kThreadsWanted / results, kWarpSize) : kLargestBlock;
  const int64_t size =
      FloorPowerOfTwo(std::min({length / kTermsPerThread, wanted, 2 * kUsualBlockSize}));
  // Consecutive shares must be short, or a warp's loads spread over more lines than the cache
  // holds.
  const int64_t bands = is_commutative ? BandsToFill(results * size, length / size)
                                       : CeilDiv(length, size * 2 * kTermsPerThread);
  const VectorAxes terms(whole.AxesOf(Role::kReduced), is_commutative ? whole.Inputs() : Exprs());

  const auto emit = [&](KernelBuilder& kernel, const Formula& formula, const Axis& band) {
    const Reduction& reduction = formula.reduction.value();
    const auto [group, number] = ThreadGroup::Launch(kernel, results * bands, size);
    const Expr own = Min(number, results * bands - 1);
    Substitution at = Placed({}, Join(parallel, Axes{band}), own);
    const Exprs totals = group.Totals(
        reduction, PartialTotals(kernel, formula, at, terms, bands * size,
                                 Mod(own, bands) * size + group.member(), 1, CopiesAhead(formula)));
    kernel.If((number < results * bands) & Equal(group.member(), 0),
              [&] { kernel.Store(formula.WritesAt(at.With(reduction.totals, totals)), 1); });
  };
  AddInBands(routine, whole, bands, BandLayout::kByResult, "row-reduction", emit);
}

// A block is some rows of threads. Each row reads neighbouring vectors of columns, and has its own
// share of the terms.
void AddColumnReduction(Routine& routine, const Formula& whole) {
  constexpr int64_t kMostRows = 64;
  const Axes parallel = whole.AxesOf(Role::kParallel);
  const int64_t results = whole.PointCount(Role::kParallel),
                length = whole.PointCount(Role::kReduced);
  VectorAxes columns(parallel, whole.Inputs());
  // Each lane has a state of its own in registers.
  constexpr int64_t kMostStateBytes = 64;
  while (columns.lanes > 1 &&
         columns.lanes * BytesOf(whole.reduction.value().identity) > kMostStateBytes)
    columns.lanes /= 2;
  const int64_t width = std::min(CeilPowerOfTwo(columns.count()), kWarpSize),
                rows = std::min(
                    {kUsualBlockSize / width, kMostRows, FloorPowerOfTwo(length / kLoadsAhead)}),
                tiles = CeilDiv(columns.count(), width), tile = width * columns.lanes;
  const int64_t bands = BandsToFill(tiles * width * rows, length / rows);

  const auto emit = [&](KernelBuilder& kernel, const Formula& formula, const Axis& band) {
    const Reduction& reduction = formula.reduction.value();
    const auto [block, thread] = kernel.Blocks(bands * tiles, rows * width);
    const Expr own_band = FloorDiv(block, tiles), own_tile = Mod(block, tiles),
               vector = Min(own_tile * width + Mod(thread, width), columns.count() - 1);
    const Exprs state = PartialTotals(kernel, formula, columns.At({}, vector),
                                      VectorAxes(formula.AxesOf(Role::kReduced), {}), bands * rows,
                                      own_band * rows + FloorDiv(thread, width), columns.lanes,
                                      CopiesAhead(formula));
    const StateArrays partial(kernel, reduction.identity, rows * tile);
    const Expr lane = columns.lanes > 1 ? kernel.pool().Lane(columns.lanes) : Like(thread, 0);
    kernel.Store(partial.WritesOf(thread * columns.lanes + lane, state), columns.lanes);
    kernel.Barrier();

    const Expr result = own_tile * tile + thread;
    kernel.If((thread < tile) & (result < results), [&] {
      const Exprs totals = kernel.Fold(rows, reduction.initial, [&](Expr row, const Exprs& before) {
        return reduction.Combine(before, partial.Read(kernel, row * tile + thread));
      });
      const Substitution at =
          Placed({}, parallel, Min(result, results - 1)).With(band.variable, own_band);
      kernel.Store(formula.WritesAt(at.With(reduction.totals, totals)), 1);
    });
  };
  AddInBands(routine, whole, bands, BandLayout::kByBand, "column-reduction", emit);
}

}  // namespace

void AddReduction(Routine& routine, const Formula& formula) {
  const int64_t results = formula.PointCount(Role::kParallel);
  if (IsWorthSharing(formula)) {
    if (formula.reduction.value().is_running) {
      if (AddRunningTotals(routine, formula)) return;
    } else if (IsByRow(formula)) {
      return AddRowReduction(routine, formula);
    } else if (results < 2 * kThreadsWanted) {
      return AddColumnReduction(routine, formula);
    }
  }
  AddKernel(routine, "serial-reduction", WorkOf(formula), [&](KernelBuilder& kernel) {
    RunPoint(kernel, formula, Placed({}, formula.AxesOf(Role::kParallel), kernel.Tasks(results)));
  });
}

}  // namespace hlorun::codegen::gpu
