// Maps, and the packing that other schedules do with them.
#include "codegen/cpu/schedules/interleaving.h"
#include "codegen/cpu/schedules/prefetch.h"
#include "codegen/cpu/schedules/schedules.h"
#include "codegen/cpu/schedules/transposing_map.h"
#include "codegen/cpu/schedules/uncached_stores.h"
#include "codegen/cpu/schedules/vectors.h"
#include "codegen/kernel/index.h"
#include "codegen/kernel/loops.h"

namespace hlorun::codegen::cpu {
namespace {

void EmitVectorMap(KernelBuilder& kernel, const Formula& formula, const VectorAxis& vectors,
                   int64_t copies = 1) {
  const int64_t tasks = TaskCountFor(vectors.work);
  const Exprs upcoming = Join(formula.upcoming, SlicesAhead(formula, vectors.axis));
  Nest(kernel, formula.axes, {{vectors.axis, copies * vectors.lanes}}, tasks,
       [&](const Substitution& at, const Exprs& starts) {
         for (int64_t copy = 0; copy < copies; ++copy) {
           const Expr start = starts[0] + copy * vectors.lanes;
           PrefetchUpcoming(kernel, upcoming, vectors.From(at, start));
           vectors.Store(kernel, formula.WritesAt(vectors.From(at, start)), start);
         }
       });
}

// A long formula is a few long chains of steps that each wait for the last. Two vectors at a time
// fill those waits.
bool IsWorthPairing(const Formula& formula, const VectorAxis& vectors, const Target& target) {
  constexpr double kLeastCost = 15, kMostCost = 500;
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

int64_t LongestChain(const std::vector<Expr>& nodes) {
  absl::flat_hash_map<Expr, int64_t> steps;
  int64_t longest = 0;
  for (const Expr x : nodes) {
    int64_t before = 0;
    for (const Expr operand : x->operands) before = std::max(before, steps[operand]);
    steps[x] = before + (CostOf(x) > 0 && x->rep != Rep::kIndex ? 1 : 0);
    longest = std::max(longest, steps[x]);
  }
  return longest;
}

// Four vectors take up to a third off the time of a very long chain, and twice as long to compile.
// A short one gains less than it loses to values that no longer fit the registers, as do those that
// widen.
bool IsWorthPairingAgain(const Formula& formula, const VectorAxis& pairs, const Target& target) {
  constexpr double kWorkPerNode = 7e5;
  constexpr int64_t kFewestSteps = 17;
  const std::vector<Expr> nodes = NodesOf(formula.Outputs());
  const auto widens = [](Expr x) { return x->Is(Code::kConvert) && x->rep == Rep::kF64; };
  return pairs.work * target.executions >= kWorkPerNode * static_cast<double>(nodes.size()) &&
         LongestChain(nodes) >= kFewestSteps && std::ranges::none_of(nodes, widens) &&
         IsWorthPairing(formula, pairs, target);
}

bool IsPlainCopy(const Formula& formula, const VectorAxis& vectors) {
  constexpr int64_t kMostVectorOps = 8;
  const Exprs outputs = vectors.From({}, vectors.axis.variable)(formula.Outputs());
  int64_t ops = 0;
  for (const Expr x : NodesOf(outputs)) {
    if (x->lanes == 1 || x->Is(Code::kLane)) continue;
    if (x->rep == Rep::kIndex ? LaneStride(x) != 1 : ++ops > kMostVectorOps) return false;
  }
  return vectors.lanes > 1;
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
  if (const std::optional<Transposition> tile = FindTransposition(formula, vectors, target)) {
    kernel.NameSchedule("transposing-map");
    EmitTransposingMap(kernel, formula, vectors, *tile, target);
    return vectors.work;
  }
  const int64_t channels = ChannelCount(formula.WritesAt(vectors.From({}, vectors.axis.variable)));
  kernel.NameSchedule(channels > 2 ? "interleaving-map" : "map");
  if (IsWorthPairing(formula, vectors, target)) {
    vectors.lanes *= 2;
    if (IsWorthPairingAgain(formula, vectors, target)) {
      vectors.lanes *= 2;
      kernel.AskToKeepOrder();
    }
  }
  vectors.bypasses_cache = !kernel.has_tasks() && OutgrowsCache(formula, vectors, target);
  EmitVectorMap(kernel, formula, vectors);
  return vectors.work;
}

void EmitPacking(KernelBuilder& kernel, const Axes& axes, const Write& write, const Target& target,
                 const Exprs& upcoming) {
  Formula formula{.pool = &kernel.pool(),
                  .kind = KernelKind::kMap,
                  .axes = axes,
                  .writes = {write},
                  .upcoming = upcoming};
  SimplifyAxes(formula);
  EmitPacking(kernel, formula, target);
}

void EmitPacking(KernelBuilder& kernel, const Formula& formula, const Target& target) {
  constexpr int64_t kWidestCopyBytes = 128, kMostCopies = 3;
  VectorAxis vectors = BestAxis(formula, target);
  if (const std::optional<Transposition> tile = FindTransposition(formula, vectors, target))
    return EmitTransposingMap(kernel, formula, vectors, *tile, target);
  if (!IsPlainCopy(formula, vectors)) return EmitVectorMap(kernel, formula, vectors);
  // A copy spends more on its addresses than on its elements, so it takes several vectors at each.
  while (vectors.axis.extent % (2 * vectors.lanes) == 0 &&
         2 * vectors.lanes * ByteWidth(formula.writes[0].array->rep) <= kWidestCopyBytes)
    vectors.lanes *= 2;
  EmitVectorMap(kernel, formula, vectors,
                vectors.vector_count() <= kMostCopies ? vectors.vector_count() : 1);
}

}  // namespace hlorun::codegen::cpu
