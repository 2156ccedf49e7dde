// For the products of 16-bit floats that no library takes, above all thin ones whose wide factor is
// an expression. A block computes up to 64 rows by 128 columns, 32 of them in each warp.
#include "codegen/gpu/schedules/bands.h"
#include "codegen/gpu/schedules/fragments.h"
#include "codegen/kernel/contraction.h"
#include "codegen/kernel/index.h"
#include "passes/fuse/tensor_products.h"

namespace hlorun::codegen::gpu {
namespace {

constexpr int64_t kColumnsOfWarp = 32, kMostWarps = 4, kDeepestTile = 64;

struct Tiling {
  explicit Tiling(const Contraction& c)
      : rows(std::min(kMostThinRows, RoundUp(c.row_count(), kFragmentSide))),
        warps(std::min(kMostWarps, CeilDiv(c.column_count(), kColumnsOfWarp))),
        depth(std::min(kDeepestTile, RoundUp(Product(ExtentsOf(c.depth)), kFragmentSide))),
        grid{Product(ExtentsOf(c.batch)), CeilDiv(c.row_count(), rows),
             CeilDiv(c.column_count(), columns())},
        steps(CeilDiv(Product(ExtentsOf(c.depth)), depth)) {}

  int64_t columns() const { return warps * kColumnsOfWarp; }

  int64_t rows, warps, depth;
  Dims grid;
  int64_t steps;  // over the whole sum
};

std::vector<Sums> AsSums(const Exprs& state) {
  constexpr int64_t kRegisters = kColumnsOfWarp / 2;
  std::vector<Sums> sums;
  for (int64_t first = 0; first < std::ssize(state); first += kRegisters)
    sums.push_back({Pick(state, Sequence(kRegisters, first))});
  return sums;
}

void EmitTiles(KernelBuilder& kernel, const Formula& formula, const Contraction& c, Type type,
               const Axis& band) {
  Pool& pool = kernel.pool();
  const Tiling tiling(c);
  const Dims grid = Join(Dims{band.extent}, tiling.grid);
  const auto [number, thread] = kernel.Blocks(Product(grid), tiling.warps * kWarpSize);
  const ThreadBlock block{kernel, thread, tiling.warps * kWarpSize};
  const Exprs corner = Unflatten(number, grid);
  Substitution batch = Placed({}, c.batch, corner[1]).With(band.variable, corner[0]);
  const int64_t steps = CeilDiv(tiling.steps, band.extent);
  const Slab::Side rows{c.rows, corner[2] * tiling.rows, tiling.rows},
      columns{c.columns, corner[3] * tiling.columns(), tiling.columns()},
      depth{c.depth, corner[0] * steps * tiling.depth, tiling.depth, true};
  const Expr own_column = block.warp() * kColumnsOfWarp;

  Exprs totals = Sums::Zeros(pool, tiling.rows / kFragmentSide * kColumnsOfWarp).registers;
  kernel.WithOwnScratch([&] {
    const std::array slabs = {Slab(block, type, batch(HalfBits(type, c.a)), rows, depth),
                              Slab(block, type, batch(HalfBits(type, c.b)), columns, depth)};
    totals =
        Slab::Stream(block, slabs, kernel.pool().Index(0), kernel.pool().Index(steps), totals,
                     [&](Expr tile, const Exprs& state) {
                       std::vector<Sums> sums = AsSums(state);
                       for (int64_t step = 0; step < tiling.depth; step += kFragmentSide) {
                         std::vector<Exprs> left;
                         for (int64_t row = 0; row < tiling.rows; row += kFragmentSide)
                           left.push_back(slabs[0].AsLeft(tile, pool.Index(row), pool.Index(step)));
                         slabs[1].Multiply(left, tile, own_column, pool.Index(step), sums);
                       }
                       Exprs next;
                       for (const Sums& part : sums) next = Join(std::move(next), part.registers);
                       return next;
                     });
  });

  const SumTile tile(block, tiling.rows, tiling.columns());
  for (int64_t i = 0; const Sums& sums : AsSums(totals))
    tile.Put(sums, pool.Index(i++ * kFragmentSide), own_column, pool.Bool(false));
  kernel.Barrier();
  const bool is_by_columns = StrideAlong(formula.writes[0].index, c.rows.back().variable) != 1;
  tile.ForEach(std::min(tiling.rows, c.row_count()), is_by_columns, [&](Expr y, Expr x, Expr sum) {
    const Expr row = rows.first + y, column = columns.first + x;
    kernel.If((row < c.row_count()) & (column < c.column_count()), [&] {
      const Substitution at = Placed(Placed(batch, c.rows, row), c.columns, column);
      kernel.Store(formula.WritesAt(at.With(formula.reduction.value().totals[0], sum)), 1);
    });
  });
}

}  // namespace

bool AddTensorContraction(Routine& routine, const Formula& whole, const Instruction& product) {
  // As many as a large GPU's shared memory holds at once.
  constexpr int64_t kBlocksWanted = 640, kLeastStepsInBand = 4;
  const Exprs& factors = whole.reduction.value().factors;
  const std::optional<Type> type = factors.empty() ? std::nullopt : TensorCoreType(product);
  if (!type) return false;
  Contraction c = Contraction::Of(whole, factors[0], factors[1]);
  if (c.row_count() > c.column_count()) c = Contraction::Of(whole, factors[1], factors[0]);
  if (!FillsTensorCores(c.row_count(), c.column_count(), Product(ExtentsOf(c.depth)))) return false;
  const Tiling tiling(c);
  const int64_t steps =
      std::max(kLeastStepsInBand,
               CeilDiv(tiling.steps, std::max<int64_t>(1, kBlocksWanted / Product(tiling.grid))));
  AddInBands(routine, whole, CeilDiv(tiling.steps, steps), BandLayout::kByBand,
             "tensor-contraction",
             [&](KernelBuilder& kernel, const Formula& formula, const Axis& band) {
               EmitTiles(kernel, formula, c, *type, band);
             });
  return true;
}

}  // namespace hlorun::codegen::gpu
