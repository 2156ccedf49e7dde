// Maps and scatters. Neighbouring threads take neighbouring vectors, so accesses coalesce.
#include "codegen/gpu/schedules/schedules.h"
#include "codegen/kernel/index.h"
#include "codegen/kernel/loops.h"

namespace hlorun::codegen::gpu {

VectorAxes::VectorAxes(const Axes& axes, const Exprs& roots) : axes(axes) {
  constexpr int64_t kVectorBytes = 16, kMostLanes = 8, kMostNodes = 2000;
  if (!IsContiguousAlong(roots, axes)) return;
  const std::vector<Expr> nodes = NodesOf(roots);
  lanes = std::gcd(axes.back().extent, kMostLanes);
  for (const Expr x : nodes) {
    if (x->Is(Code::kLoad) && DependsOn(x, axes.back().variable))
      lanes = std::min(lanes, kVectorBytes / ByteWidth(x->rep));
  }
  while (lanes > 1 && lanes * std::ssize(nodes) > kMostNodes) lanes /= 2;
}

Substitution VectorAxes::At(const Substitution& at, Expr vector) const {
  if (lanes == 1) return Placed(at, axes, vector);
  Dims extents = ExtentsOf(axes);
  extents.back() /= lanes;
  Exprs point = Unflatten(vector, extents);
  point.back() = point.back() * lanes + vector->pool->Lane(lanes);
  return at.With(VariablesOf(axes), point);
}

void EmitMap(KernelBuilder& kernel, const Formula& formula) {
  kernel.NameSchedule("map");
  const VectorAxes vectors(formula.axes, formula.Outputs());
  kernel.Store(formula.WritesAt(vectors.At({}, kernel.Tasks(vectors.count()))), vectors.lanes);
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

// There are no atomics, whose order would vary. Each place in the result has one owner among some
// groups of threads. Every group goes through all the indices in order, and applies its own.
void EmitScatter(KernelBuilder& kernel, const Formula& formula) {
  constexpr int64_t kThreadsWanted = 1 << 16, kLeastUpdatesPerOwner = 16;
  const Axes parallel = formula.AxesOf(Role::kParallel);
  const int64_t width = Product(ExtentsOf(parallel)),
                updates = Product(ExtentsOf(formula.axes)) / width;
  const int64_t owners =
      std::max<int64_t>(1, std::min(kThreadsWanted / width, updates / kLeastUpdatesPerOwner));
  kernel.NameSchedule("scatter");
  const Expr task = kernel.Tasks(owners * width);
  Formula owned = formula;
  owned.condition = formula.condition & Equal(Mod(FloorDiv(formula.writes[0].index, width), owners),
                                              FloorDiv(task, width));
  RunPoint(kernel, owned, Placed({}, parallel, Mod(task, width)));
}

}  // namespace hlorun::codegen::gpu
