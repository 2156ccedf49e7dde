// For the dots and convolutions that no library takes. A block computes a square tile of the
// result from slabs of both factors in shared memory, and each thread keeps a few sums in
// registers.
#include "codegen/gpu/schedules/bands.h"
#include "codegen/kernel/contraction.h"
#include "codegen/kernel/index.h"

namespace hlorun::codegen::gpu {
namespace {

constexpr int64_t kSide = 16;  // of the square of threads
constexpr int64_t kSumsAcross = 4;
constexpr int64_t kTile = kSide * kSumsAcross;
constexpr int64_t kSlabDepth = 16;
constexpr int64_t kSlabStride = kTile + 1;

// Copies [kSlabDepth, kTile] of a factor, with neighbouring threads along whichever is contiguous.
void LoadSlab(KernelBuilder& kernel, Expr slab, Expr factor, const Substitution& batch,
              const Axes& across, Expr first, const Axes& depth, Expr first_step, Expr thread) {
  const bool is_by_depth = IsContiguousAlong({factor}, depth);
  kernel.For(kTile * kSlabDepth / (kSide * kSide), [&](Expr i) {
    const Exprs place = Unflatten(i * kSide * kSide + thread,
                                  is_by_depth ? Dims{kTile, kSlabDepth} : Dims{kSlabDepth, kTile});
    const Expr step = place[is_by_depth ? 1 : 0], offset = place[is_by_depth ? 0 : 1];
    const Expr value =
        Placed(Placed(batch, across, first + offset), depth, first_step + step)(factor);
    kernel.Store(slab, step * kSlabStride + offset,
                 Select(first_step + step < Product(ExtentsOf(depth)), value, 0));
  });
}

Dims GridOf(const Contraction& c) {
  return {Product(ExtentsOf(c.batch)), CeilDiv(c.row_count(), kTile),
          CeilDiv(c.column_count(), kTile)};
}

void EmitTiles(KernelBuilder& kernel, const Formula& formula, const Contraction& c,
               const Axis& band) {
  const Reduction& reduction = formula.reduction.value();
  const Dims grid = Join(GridOf(c), Dims{band.extent});
  const int64_t slabs = CeilDiv(Product(ExtentsOf(c.depth)), kSlabDepth * band.extent);
  const auto [block, thread] = kernel.Blocks(Product(grid), kSide * kSide);
  const Exprs corner = Unflatten(block, grid);
  const Substitution batch = Placed({}, c.batch, corner[0]).With(band.variable, corner[3]);
  const Expr a = kernel.Scratch(c.a->rep, kSlabDepth * kSlabStride),
             b = kernel.Scratch(c.b->rep, kSlabDepth * kSlabStride);
  const auto row = [&](int64_t sum) { return FloorDiv(thread, kSide) + sum / kSumsAcross * kSide; };
  const auto column = [&](int64_t sum) { return Mod(thread, kSide) + sum % kSumsAcross * kSide; };

  const Exprs sums = kernel.Fold(
      slabs, Exprs(kSumsAcross * kSumsAcross, Like(c.a, 0)),
      [&](Expr own_slab, const Exprs& before) {
        const Expr slab = corner[3] * slabs + own_slab;
        LoadSlab(kernel, a, c.a, batch, c.rows, corner[1] * kTile, c.depth, slab * kSlabDepth,
                 thread);
        LoadSlab(kernel, b, c.b, batch, c.columns, corner[2] * kTile, c.depth, slab * kSlabDepth,
                 thread);
        kernel.Barrier();
        const Expr now = kernel.Now();
        const Exprs after = kernel.Fold(kSlabDepth, before, [&](Expr step, Exprs next) {
          for (int64_t i = 0; i < std::ssize(next); ++i) {
            next[i] = MultiplyAdd(LoadAfter(now, a, step * kSlabStride + row(i)),
                                  LoadAfter(now, b, step * kSlabStride + column(i)), next[i]);
          }
          return next;
        });
        kernel.Barrier();
        return after;
      });
  // A loop, so that a long epilogue is there only once.
  kernel.For(std::ssize(sums), [&](Expr i) {
    Expr total = sums[0];
    for (int64_t other = 1; other < std::ssize(sums); ++other)
      total = Select(Equal(i, other), sums[other], total);
    const Expr y = corner[1] * kTile + row(0) + FloorDiv(i, kSumsAcross) * kSide,
               x = corner[2] * kTile + column(0) + Mod(i, kSumsAcross) * kSide;
    kernel.If((y < c.row_count()) & (x < c.column_count()), [&] {
      kernel.Store(
          formula.WritesAt(
              Placed(Placed(batch, c.rows, y), c.columns, x).With(reduction.totals[0], total)),
          1);
    });
  });
}

}  // namespace

bool AddTiledContraction(Routine& routine, const Formula& whole) {
  constexpr int64_t kLeastSlabsInBand = 4;
  const Reduction& reduction = whole.reduction.value();
  if (reduction.factors.empty()) return false;
  const Axes parallel = whole.AxesOf(Role::kParallel);
  const bool swaps = !parallel.empty() && DependsOn(reduction.factors[0], parallel.back().variable);
  const Contraction c =
      Contraction::Of(whole, reduction.factors[swaps ? 1 : 0], reduction.factors[swaps ? 0 : 1]);
  const int64_t depth = Product(ExtentsOf(c.depth));
  if (std::min({c.row_count(), c.column_count(), depth}) < kSide) return false;
  const int64_t bands =
      std::max<int64_t>(1, std::min(kThreadsWanted / 2 / (Product(GridOf(c)) * kSide * kSide),
                                    depth / (kLeastSlabsInBand * kSlabDepth)));
  AddInBands(routine, whole, bands, BandLayout::kByBand, "tiled-contraction",
             [&](KernelBuilder& kernel, const Formula& formula, const Axis& band) {
               EmitTiles(kernel, formula, c, band);
             });
  return true;
}

}  // namespace hlorun::codegen::gpu
