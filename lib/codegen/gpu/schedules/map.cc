// Maps. Neighbouring threads take neighbouring vectors, so accesses coalesce.
#include "codegen/gpu/schedules/thread_group.h"
#include "codegen/kernel/contraction.h"
#include "codegen/kernel/index.h"
#include "codegen/kernel/loops.h"

namespace hlorun::codegen::gpu {

namespace {

void EmitMap(KernelBuilder& kernel, const Formula& formula) {
  kernel.NameSchedule("map");
  const VectorAxes vectors(formula.axes, formula.Outputs());
  // Without vectors, a thread takes several elements, to have as many bytes in flight.
  const int64_t copies = vectors.lanes > 1 || vectors.count() < kLoadsAhead * kThreadsWanted
                             ? 1
                             : std::min(kLoadsAhead, CopiesAllowed(formula.Outputs()));
  if (copies == 1)
    return kernel.Store(formula.WritesAt(vectors.At({}, kernel.Tasks(vectors.count()))),
                        vectors.lanes);

  const Expr task =
      kernel.Tasks(CeilDiv(vectors.count(), copies * kUsualBlockSize) * kUsualBlockSize);
  const auto element = [&](int64_t copy) {
    return (FloorDiv(task, kUsualBlockSize) * copies + copy) * kUsualBlockSize +
           Mod(task, kUsualBlockSize);
  };
  std::vector<std::vector<Write>> writes;
  for (int64_t copy = 0; copy < copies; ++copy) {
    writes.push_back(formula.WritesAt(vectors.At({}, Min(element(copy), vectors.count() - 1))));
    for (Write& write : writes.back()) write.value = kernel.Compute(write.value);
  }
  for (int64_t copy = 0; copy < copies; ++copy)
    kernel.If(element(copy) < vectors.count(), [&] { kernel.Store(writes[copy], 1); });
}

// A square tile of each operand that is contiguous along another axis than the result goes through
// shared memory. The extra column spreads a tile's columns over all banks.
bool EmitTransposingMap(KernelBuilder& kernel, const Formula& formula) {
  constexpr int64_t kTile = kWarpSize, kRowsAtOnce = kUsualBlockSize / kTile, kLeastExtent = 16,
                    kMostTiles = 4;
  if (formula.axes.empty() || formula.axes.back().extent < kLeastExtent) return false;
  const Axis columns = formula.axes.back();
  const auto loads_along = [&](const Axis& axis) {
    Exprs loads;
    std::ranges::copy_if(NodesOf(formula.Outputs()), std::back_inserter(loads), [&](Expr x) {
      return x->Is(Code::kLoad) && axis.extent >= kLeastExtent &&
             StrideAlong(x->operands[1], axis.variable) == 1 &&
             std::abs(StrideAlong(x->operands[1], columns.variable).value_or(0)) > 1;
    });
    loads.resize(std::min<size_t>(loads.size(), kMostTiles));
    return loads;
  };
  const auto found = std::ranges::find_if(
      formula.axes, [&](const Axis& axis) { return !loads_along(axis).empty(); });
  if (found == formula.axes.end()) return false;
  kernel.NameSchedule("transposing-map");
  const Axis rows = *found;
  const Exprs loads = loads_along(rows);
  Axes others = formula.axes;
  std::erase_if(others, [&](const Axis& axis) {
    return axis.variable == rows.variable || axis.variable == columns.variable;
  });

  const Dims grid = {Product(ExtentsOf(others)), CeilDiv(rows.extent, kTile),
                     CeilDiv(columns.extent, kTile)};
  const auto [block, thread] = kernel.Blocks(Product(grid), kUsualBlockSize);
  const Exprs corner = Unflatten(block, grid);
  const auto point = [&](Expr row, Expr column) {
    return Placed({}, others, corner[0])
        .With({rows.variable, columns.variable},
              {corner[1] * kTile + row, corner[2] * kTile + column});
  };
  const Expr lane = Mod(thread, kTile), warp = FloorDiv(thread, kTile);
  Exprs tiles;
  for (const Expr load : loads) {
    tiles.push_back(kernel.Scratch(load->rep, kTile * (kTile + 1)));
    for (int64_t i = 0; i < kTile; i += kRowsAtOnce)
      kernel.Store(tiles.back(), (warp + i) * (kTile + 1) + lane, point(lane, warp + i)(load));
  }
  kernel.Barrier();
  kernel.For(kTile / kRowsAtOnce, [&](Expr i) {
    const Expr row = warp + i * kRowsAtOnce;
    Exprs loaded;
    for (const Expr tile : tiles) loaded.push_back(kernel.Read(tile, lane * (kTile + 1) + row));
    Substitution at = point(row, lane).With(loads, loaded);
    kernel.If((at(rows.variable) < rows.extent) & (at(columns.variable) < columns.extent),
              [&] { kernel.Store(formula.WritesAt(at), 1); });
  });
  return true;
}

}  // namespace

void AddMap(Routine& routine, const Formula& formula) {
  KernelBuilder kernel(*routine.pool);
  if (!EmitTransposingMap(kernel, formula)) EmitMap(kernel, formula);
  routine.kernels.push_back(std::move(kernel).Finish(WorkOf(formula)));
}

}  // namespace hlorun::codegen::gpu
