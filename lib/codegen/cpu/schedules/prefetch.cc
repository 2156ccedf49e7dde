#include "codegen/cpu/schedules/prefetch.h"

#include <functional>

#include "codegen/cpu/lanes.h"
#include "codegen/kernel/contraction.h"
#include "codegen/kernel/index.h"

namespace hlorun::codegen::cpu {
namespace {

constexpr int64_t kLargestCachedBytes = 256 << 10;
// More at once would stall the work that they should hide behind.
constexpr int64_t kMostLinesAtOnce = 12;

bool IsLarge(Expr array, int64_t cached_bytes = kLargestCachedBytes) {
  return array->slot() != Pool::kScratchSlot &&
         array->element_count() * ByteWidth(array->rep) > cached_bytes;
}

// Two loads of one array are most likely neighbours, unless they are known to be lines apart.
bool MayShareLines(Expr a, Expr b) {
  if (a->operands[0] != b->operands[0]) return false;
  const Expr distance = a->operands[1] - b->operands[1];
  return !distance->Is(Code::kConstant) ||
         std::abs(distance->bits()) * ByteWidth(a->rep) < kLineBytes;
}

// The block is runs of adjacent lines, and a share is a piece of one run, or a few short runs.
std::vector<Prefetch> LinesOf(Expr load, Axes axes, Expr share, int64_t shares) {
  const Expr array = load->operands[0], index = load->operands[1];
  const auto stride_along = [&](const Axis& axis) {
    return StrideAlong(index, axis.variable).value_or(0);
  };
  const auto along = std::ranges::find_if(
      axes, [&](const Axis& axis) { return stride_along(axis) == 1 || stride_along(axis) == 2; });
  if (along == axes.end()) return {};
  const Axis run = *along;
  axes.erase(along);
  std::erase_if(axes, [&](const Axis& axis) { return !DependsOn(index, axis.variable); });

  const int64_t line = kLineBytes / ByteWidth(load->rep), runs = Product(ExtentsOf(axes));
  const int64_t run_lines = CeilDiv(run.extent * stride_along(run), line);
  const int64_t lines = CeilDiv(run_lines, std::max<int64_t>(shares / runs, 1)),
                pieces = CeilDiv(run_lines, lines), runs_at_once = CeilDiv(runs, shares);
  if (lines * runs_at_once > kMostLinesAtOnce) return {};

  share = Min(share, runs * pieces / runs_at_once - 1);
  std::vector<Prefetch> prefetches;
  for (int64_t r = 0; r < runs_at_once; ++r) {
    const Expr first = Placed({}, axes, FloorDiv(share, pieces) * runs_at_once + r)
                           .With(run.variable, Like(share, 0))(index) +
                       Mod(share, pieces) * (lines * line);
    for (int64_t i = 0; i < lines; ++i) prefetches.push_back({array, first + i * line});
  }
  return prefetches;
}

}  // namespace

Exprs LargeLoadsOf(Expr value) {
  Exprs loads;
  for (const Expr x : NodesOf(Exprs{value})) {
    if (x->Is(Code::kLoad) && IsLarge(x->operands[0]) &&
        std::ranges::none_of(loads, std::bind_front(MayShareLines, x)))
      loads.push_back(x);
  }
  return loads;
}

std::vector<Prefetch> PrefetchesFor(Expr value, const Axes& axes, Expr share, int64_t shares) {
  std::vector<Prefetch> all;
  for (const Expr load : LargeLoadsOf(value))
    all = Join(std::move(all), LinesOf(load, axes, share, shares));
  return all;
}

Exprs SlicesAhead(const Formula& formula, const Axis& slice) {
  constexpr int64_t kBytesAhead = 4096, kMostSlicesAhead = 16;
  const auto is_load = [](Expr x) { return x->Is(Code::kLoad); };
  Exprs ahead;
  for (const Expr x : NodesOf(formula.Outputs())) {
    if (!is_load(x) || !IsLarge(x->operands[0]) || StrideAlong(x->operands[1], slice.variable) != 1)
      continue;
    const std::vector<Expr> parts = NodesOf(Exprs{x->operands[1]});
    for (const Axis& axis : formula.axes | std::views::reverse) {
      const auto picks = [&](Expr part) { return is_load(part) && DependsOn(part, axis.variable); };
      if (std::ranges::none_of(parts, picks)) continue;
      const int64_t distance =
          std::min(CeilDiv(kBytesAhead, slice.extent * ByteWidth(x->rep)), kMostSlicesAhead);
      ahead.push_back(
          Load(x->operands[0],
               Substitution().With(axis.variable, axis.variable + distance)(x->operands[1])));
      break;
    }
  }
  return ahead;
}

Exprs NextBlock(const std::vector<Formula>& stages, const Formula& host, Expr block) {
  constexpr int64_t kThirdLevelBytes = 4 << 20;  // from where rows arrive soon enough unasked
  const Dims extents = ExtentsOf(host.axes);
  const Expr place =
      (block + 1) * Product(extents) + Flatten(*host.pool, VariablesOf(host.axes), extents);
  Exprs next;
  const auto add = [&](Expr array, Expr index) {
    if (IsLarge(array, kThirdLevelBytes) && StrideAlong(index, block) == Product(extents) &&
        std::ranges::count(next, Load(array, place)) == 0)
      next.push_back(Load(array, place));
  };
  for (const Formula& stage : stages) {
    for (const Expr x : NodesOf(Join(stage.Inputs(), stage.Outputs()))) {
      if (x->Is(Code::kLoad)) add(x->operands[0], x->operands[1]);
    }
    for (const Write& write : stage.writes) add(write.array, write.index);
  }
  return next;
}

void PrefetchUpcoming(KernelBuilder& kernel, const Exprs& upcoming, Substitution at,
                      int64_t vectors) {
  for (const Expr load : upcoming) {
    const Expr index = at(load->operands[1]);
    if (LaneStride(index) != 1) continue;
    for (int64_t lane = 0; lane < vectors * index->lanes; lane += kLineBytes / ByteWidth(load->rep))
      kernel.Prefetch(load->operands[0], index - kernel.pool().Lane(index->lanes) + lane);
  }
}

}  // namespace hlorun::codegen::cpu
