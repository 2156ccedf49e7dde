#include "codegen/cpu/schedules/vectors.h"

#include <bit>

#include "codegen/cpu/schedules/interleaving.h"
#include "codegen/kernel/index.h"
#include "codegen/kernel/loops.h"

namespace hlorun::codegen::cpu {
namespace {

// A map that only moves narrow elements about fills its vectors with them.
int64_t NativeLanes(const Formula& formula, const Target& target) {
  int64_t widest = formula.reduction || formula.kind == KernelKind::kScatter ? 4 : 1;
  for (const Expr x : NodesOf(Join(formula.Inputs(), formula.Outputs()))) {
    const bool is_address = x->rep == Rep::kIndex && (x->Is(Code::kVariable) || x->Is(Code::kSum));
    if (x->variable_bits == 0 || is_address) continue;
    widest =
        std::max<int64_t>(widest, x->rep == Rep::kF64    ? 8
                                  : x->rep == Rep::kBool ? 4
                                                         : std::min<int64_t>(ByteWidth(x->rep), 4));
  }
  return target.vector_bytes / widest;
}

double WorkAlong(const Formula& formula, const Axis& axis, int64_t lanes) {
  const VectorAxis vectors{axis, lanes};
  const Expr vector = Axis::Make(*formula.pool, vectors.vector_count()).variable;
  Substitution at = vectors.From({}, vector * lanes);
  const double share =
      static_cast<double>(vectors.vector_count()) / static_cast<double>(axis.extent);
  const auto points = static_cast<double>(Product(ExtentsOf(formula.axes)));

  double outputs = CostOf(at(formula.Outputs()));
  for (const Write& write : Interleaved(formula.WritesAt(at))) {
    const int64_t stride = LaneStride(write.index).value_or(-1),
                  channels = write.index->lanes / lanes;
    outputs += static_cast<double>(
        stride == 0 || stride == 1 ? std::max<int64_t>(2 * channels - 1, 1) : 2 * lanes);
  }
  if (!formula.reduction) return points * share * outputs;
  const double terms =
      formula.reduction->is_running
          ? 1
          : static_cast<double>(Product(ExtentsOf(formula.AxesOf(Role::kReduced))));
  const double inputs = CostOf(Join(at(formula.Inputs()), formula.reduction->combined));
  const double across_lanes = 3.0 * std::countr_zero(static_cast<uint64_t>(lanes));
  return points *
         (share * inputs +
          (axis.role == Role::kReduced ? outputs + across_lanes : share * outputs) / terms);
}

void NestFrom(KernelBuilder& kernel, const Dims& trips, Exprs& counters,
              absl::FunctionRef<void()> body) {
  if (counters.size() == trips.size()) return body();
  kernel.For(trips[counters.size()], [&](Expr counter) {
    counters.push_back(counter);
    NestFrom(kernel, trips, counters, body);
  });
}

}  // namespace

void VectorAxis::Store(KernelBuilder& kernel, const std::vector<Write>& writes, Expr start) const {
  const std::vector<Write> joined = Interleaved(writes);
  const auto store = [&](int64_t count) {
    kernel.Store(joined, count * std::ssize(writes) / std::ssize(joined),
                 bypasses_cache && count == lanes);
  };
  kernel.If(
      start + lanes <= axis.extent, [&] { store(lanes); },
      [&] {
        if (axis.extent % lanes != 0)
          kernel.If(start < axis.extent, [&] { store(axis.extent % lanes); });
      });
}

VectorAxis ChooseVectorAxis(const Formula& formula, const Target& target,
                            absl::FunctionRef<bool(const Axis&)> allows) {
  constexpr double kWorthwhileGain = 0.9;  // inner axes are tried first, and are kinder to caches
  const Axes parallel = formula.AxesOf(Role::kParallel);
  VectorAxis best{parallel.empty() ? Axis::Make(*formula.pool, 1) : parallel.back()};
  best.work = WorkAlong(formula, best.axis, 1);
  const int64_t native = NativeLanes(formula, target);
  for (const Axis& axis : formula.axes | std::views::reverse) {
    if (axis.extent == 1 || !allows(axis)) continue;
    const int64_t lanes = std::min(native, CeilPowerOfTwo(axis.extent));
    if (const double work = WorkAlong(formula, axis, lanes); work < kWorthwhileGain * best.work)
      best = {axis, lanes, work};
  }
  return best;
}

int64_t TaskCountFor(double work) {
  constexpr double kMostTasks = 1024;
  return static_cast<int64_t>(std::clamp(work / kLeastTaskWork, 1.0, kMostTasks));
}

void Nest(KernelBuilder& kernel, const Axes& axes, const std::vector<Tiled>& tiles, int64_t tasks,
          absl::FunctionRef<void(const Substitution&, const Exprs&)> body) {
  Axes plain = axes;
  for (const Tiled& tile : tiles)
    std::erase_if(plain, [&](const Axis& axis) { return axis.variable == tile.axis.variable; });
  Dims trips = ExtentsOf(plain);
  for (const Tiled& tile : tiles) trips.push_back(CeilDiv(tile.axis.extent, tile.step));

  Exprs counters;
  const auto innermost = [&] {
    Exprs starts;
    for (size_t i = 0; i < tiles.size(); ++i)
      starts.push_back(counters[plain.size() + i] * tiles[i].step);
    body(Substitution().With(VariablesOf(plain), Pick(counters, Sequence(std::ssize(plain)))),
         starts);
  };
  if (tasks == 1 || Product(trips) == 1 || kernel.has_tasks())
    return NestFrom(kernel, trips, counters, innermost);

  // The first loops are tasks outright, and the next is cut into chunks.
  Dims grid;
  while (grid.size() + 1 < trips.size() && Product(grid) * trips[grid.size()] < tasks)
    grid.push_back(trips[grid.size()]);
  const int64_t split = trips[grid.size()], chunk = CeilDiv(split, CeilDiv(tasks, Product(grid)));
  grid.push_back(CeilDiv(split, chunk));
  counters = Unflatten(kernel.Tasks(Product(grid)), grid);
  const Expr first = counters.back() * chunk;
  kernel.For(first, Min(first + chunk, split), [&](Expr counter) {
    counters.back() = counter;
    NestFrom(kernel, trips, counters, innermost);
  });
}

}  // namespace hlorun::codegen::cpu
