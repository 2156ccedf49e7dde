// Cumulative sums and their like. Where there are too few lines to fill the GPU, each is cut into
// pieces: the pieces are reduced, those totals are accumulated, and each piece goes on from there.
#include "codegen/gpu/schedules/thread_group.h"
#include "codegen/kernel/contraction.h"
#include "codegen/kernel/index.h"
#include "codegen/kernel/loops.h"

namespace hlorun::codegen::gpu {
namespace {

// A warp for each line, which it takes 32 terms at a time, by doubling.
void EmitByWarps(KernelBuilder& kernel, const Formula& formula) {
  const Reduction& reduction = formula.reduction.value();
  const int64_t lines = formula.PointCount(Role::kParallel),
                length = formula.PointCount(Role::kReduced);
  const int64_t copies =
      std::min({kLoadsAhead, CopiesAllowed(Join(formula.Inputs(), formula.Outputs())),
                CeilDiv(length, kWarpSize)});
  const auto [warp, line] = ThreadGroup::Launch(kernel, lines, kWarpSize);
  const Expr lane = warp.member();
  Substitution start = Placed({}, formula.AxesOf(Role::kParallel), Min(line, lines - 1));
  kernel.Fold(
      CeilDiv(length, copies * kWarpSize), start(reduction.initial), [&](Expr trip, Exprs carry) {
        const auto position = [&](int64_t copy) {
          return (trip * copies + copy) * kWarpSize + lane;
        };
        const auto point = [&](int64_t copy) {
          return Placed(start, formula.AxesOf(Role::kReduced), Min(position(copy), length - 1));
        };
        std::vector<Exprs> chunks(copies);
        for (int64_t copy = 0; copy < copies; ++copy) {
          for (const Expr term : point(copy)(reduction.terms))
            chunks[copy].push_back(kernel.Compute(term));
        }
        for (int64_t copy = 0; Exprs totals : chunks) {
          for (int64_t distance = 1; distance < kWarpSize; distance *= 2) {
            const Exprs earlier = Exchanged(kernel, totals, Max(lane - distance, 0));
            totals = Selected(lane >= distance, reduction.Combine(earlier, totals), totals);
          }
          totals = reduction.Combine(carry, totals);
          Substitution at = point(copy).With(reduction.totals, totals);
          kernel.If((line < lines) & (position(copy++) < length) & at(formula.condition),
                    [&] { kernel.Store(formula.WritesAt(at), 1); });
          carry = Exchanged(kernel, totals, Like(lane, kWarpSize - 1));
        }
        return carry;
      });
}

// `formula` with each line as the pieces of `piece`, which is a parallel axis. Only the last piece
// may end early.
Formula InPieces(Formula formula, const Axis& piece, int64_t piece_length) {
  const Axis within = Axis::Make(*formula.pool, piece_length, Role::kReduced);
  const int64_t length = formula.PointCount(Role::kReduced);
  const Expr position = piece.variable * piece_length + within.variable;
  formula.Substitute(Placed({}, formula.AxesOf(Role::kReduced), Min(position, length - 1)));
  formula.condition = formula.condition & (position < length);
  formula.axes = Join(Axes{piece}, formula.AxesOf(Role::kParallel), Axes{within});
  return formula;
}

// Adds the kernels that find where each piece starts, and returns what is left to do.
Formula AfterTotalsOfPieces(Routine& routine, const Formula& formula, int64_t piece_length) {
  Pool& pool = *routine.pool;
  const Reduction& reduction = formula.reduction.value();
  const Axes parallel = formula.AxesOf(Role::kParallel);
  const int64_t lines = formula.PointCount(Role::kParallel),
                pieces = CeilDiv(formula.PointCount(Role::kReduced), piece_length);
  const Expr line = Flatten(pool, VariablesOf(parallel), ExtentsOf(parallel));
  const bool is_by_row = IsByRow(formula);
  const auto place = [&](Expr piece) {
    return is_by_row ? line * (pieces - 1) + piece : piece * lines + line;
  };
  const StateArrays totals(routine, reduction.identity, lines * (pieces - 1)),
      running(routine, reduction.identity, lines * (pieces - 1));

  const Axis but_last = Axis::Make(pool, pieces - 1);
  Formula reducing = InPieces(formula, but_last, piece_length);
  reducing.reduction.value().is_running = false;
  reducing.reduction.value().initial = reduction.identity;
  reducing.writes = totals.WritesOf(place(but_last.variable), reduction.totals);
  AddReduction(routine, reducing);

  Formula accumulating = formula;
  accumulating.axes = Join(parallel, Axes{{but_last.variable, but_last.extent, Role::kReduced}});
  accumulating.reduction.value().terms = totals.Load(place(but_last.variable));
  accumulating.writes = running.WritesOf(place(but_last.variable), reduction.totals);
  AddReduction(routine, accumulating);

  const Axis piece = Axis::Make(pool, pieces);
  Formula rest = InPieces(formula, piece, piece_length);
  rest.reduction.value().initial = Selected(Equal(piece.variable, 0), reduction.initial,
                                            running.Load(place(piece.variable - 1)));
  return rest;
}

}  // namespace

bool AddRunningTotals(Routine& routine, const Formula& whole) {
  constexpr int64_t kStepsInPiece = 32, kFewestPieces = 8;
  const bool is_by_row = IsByRow(whole);
  const int64_t threads_in_line = is_by_row ? kWarpSize : 1,
                piece_length = kStepsInPiece * threads_in_line;
  const bool is_cut = whole.PointCount(Role::kParallel) * threads_in_line < kThreadsWanted / 2 &&
                      whole.PointCount(Role::kReduced) >= kFewestPieces * piece_length;
  if (!is_by_row && !is_cut) return false;
  const Formula formula = is_cut ? AfterTotalsOfPieces(routine, whole, piece_length) : whole;
  AddKernel(routine, "running-totals", WorkOf(formula), [&](KernelBuilder& kernel) {
    if (is_by_row) return EmitByWarps(kernel, formula);
    RunPoint(kernel, formula,
             Placed({}, formula.AxesOf(Role::kParallel),
                    kernel.Tasks(formula.PointCount(Role::kParallel))));
  });
  return true;
}

}  // namespace hlorun::codegen::gpu
