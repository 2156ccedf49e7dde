#include "codegen/gpu/schedules/thread_group.h"

#include <numeric>

#include "codegen/kernel/contraction.h"
#include "codegen/kernel/index.h"

namespace hlorun::codegen::gpu {
namespace {

Rep InMemory(Rep rep) { return rep == Rep::kBool ? Rep::kU8 : rep; }

}  // namespace

int64_t BytesContiguousAlong(const Exprs& roots, const Axes& axes) {
  int64_t bytes = 0;
  for (const Expr x : NodesOf(roots)) {
    if (!axes.empty() && x->Is(Code::kLoad) &&
        std::abs(StrideAlong(x->operands[1], axes.back().variable).value_or(0)) == 1)
      bytes = CappedSum(bytes, x->operands[0]->element_count() * ByteWidth(x->rep));
  }
  return bytes;
}

Exprs WithSharedDivisors(const Exprs& roots, const Exprs& changing) {
  const auto changes = [&](Expr x) {
    return std::ranges::any_of(changing, [&](Expr variable) { return DependsOn(x, variable); });
  };
  return Transformed(roots, [&](Expr x) {
    if (!x->Is(Code::kDivide) || x->rep != Rep::kF32) return x;
    const Expr dividend = x->operands[0], divisor = x->operands[1];
    return changes(dividend) && !changes(divisor)
               ? Make(Code::kDivideByShared, {dividend, divisor, Like(x, 1) / divisor})
               : x;
  });
}

bool IsWorthSharing(const Formula& formula) {
  const Exprs& identity = formula.reduction.value().identity;
  return !identity.empty() && formula.PointCount(Role::kReduced) >= kLeastSharedTerms &&
         BytesOf(identity) * 2 * kUsualBlockSize <= kMostSharedBytes;
}

bool IsByRow(const Formula& formula) {
  return BytesContiguousAlong(formula.Inputs(), formula.AxesOf(Role::kReduced)) >=
         BytesContiguousAlong(formula.Inputs(), formula.AxesOf(Role::kParallel));
}

Exprs Selected(Expr condition, Exprs if_true, const Exprs& if_false) {
  for (size_t i = 0; i < if_true.size(); ++i)
    if_true[i] = Select(condition, if_true[i], if_false[i]);
  return if_true;
}

Exprs Exchanged(KernelBuilder& kernel, Exprs values, Expr source_lane) {
  for (Expr& value : values) value = kernel.Exchange(value, source_lane);
  return values;
}

int64_t BytesOf(const Exprs& state) {
  int64_t bytes = 0;
  for (const Expr part : state) bytes += ByteWidth(part->rep);
  return bytes;
}

VectorAxes::VectorAxes(const Axes& axes, const Exprs& roots) : axes(axes) {
  constexpr int64_t kVectorBytes = 16, kMostLanes = 8, kLanesOfFill = 4, kMostNodes = 2000;
  if (axes.empty() || roots.empty()) return;
  const std::vector<Expr> nodes = NodesOf(roots);
  int64_t widest = 0;
  for (const Expr x : nodes) {
    if (x->Is(Code::kLoad) && DependsOn(x, axes.back().variable))
      widest = std::max(widest, ByteWidth(x->rep));
  }
  if (widest > 0 && !IsContiguousAlong(roots, axes)) return;
  lanes = std::gcd(axes.back().extent,
                   widest == 0 ? kLanesOfFill : std::min(kMostLanes, kVectorBytes / widest));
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

Share Share::Interleaved(int64_t items, int64_t threads, Expr thread) {
  return {items, CeilDiv(items, threads), threads, thread};
}

Share Share::Consecutive(int64_t items, int64_t threads, Expr thread) {
  return {items, CeilDiv(items, threads), 1, thread * CeilDiv(items, threads)};
}

Exprs Share::Fold(KernelBuilder& kernel, int64_t copies, const Exprs& initial, Step step) const {
  const int64_t trips = CeilDiv(count, copies), each = CeilDiv(count, trips);
  return kernel.Fold(trips, initial, [&](Expr trip, Exprs state) {
    for (int64_t copy = 0; copy < each; ++copy) {
      const Expr i = trip * each + copy, item = first + i * stride;
      state = step(Min(item, items - 1), (i < count) & (item < items), state);
    }
    return state;
  });
}

Exprs PartialTotals(KernelBuilder& kernel, const Formula& formula, const Substitution& at,
                    const VectorAxes& terms, int64_t threads, Expr thread, int64_t lanes,
                    int64_t copies) {
  const Reduction& reduction = formula.reduction.value();
  Exprs identity = reduction.identity;
  for (Expr& part : identity) part = Spread(part, std::max(lanes, terms.lanes));
  const Share share = reduction.is_commutative ? Share::Interleaved(terms.count(), threads, thread)
                                               : Share::Consecutive(terms.count(), threads, thread);
  return share.Fold(kernel, copies, identity, [&](Expr vector, Expr is_own, const Exprs& state) {
    Substitution point = terms.At(at, vector);
    return Selected(is_own, formula.Accumulate(point, state), state);
  });
}

StateArrays::StateArrays(KernelBuilder& kernel, const Exprs& like, int64_t count) : like_(like) {
  for (const Expr part : like) arrays_.push_back(kernel.Scratch(InMemory(part->rep), count));
}

StateArrays::StateArrays(Routine& routine, const Exprs& like, int64_t count) : like_(like) {
  for (const Expr part : like) arrays_.push_back(routine.AddWorkspace(InMemory(part->rep), count));
}

std::vector<Write> StateArrays::WritesOf(Expr place, const Exprs& state) const {
  std::vector<Write> writes;
  for (const Expr array : arrays_)
    writes.push_back({array, place, Convert(state[writes.size()], array->rep)});
  return writes;
}

Exprs StateArrays::Load(Expr place) const {
  Exprs state;
  for (const Expr array : arrays_)
    state.push_back(Convert(codegen::Load(array, place), like_[state.size()]->rep));
  return state;
}

Exprs StateArrays::Read(KernelBuilder& kernel, Expr place) const {
  Exprs state;
  for (const Expr array : arrays_)
    state.push_back(Convert(kernel.Read(array, place), like_[state.size()]->rep));
  return state;
}

std::pair<ThreadGroup, Expr> ThreadGroup::Launch(KernelBuilder& kernel, int64_t count,
                                                 int64_t size) {
  const int64_t groups =
      size > kWarpSize ? 1 : std::min(kUsualBlockSize / size, RoundUp(count, kWarpSize / size));
  const auto [block, thread] = kernel.Blocks(CeilDiv(count, groups), groups * size);
  return {{kernel, thread, size}, block * groups + FloorDiv(thread, size)};
}

Expr ThreadGroup::member() const { return Mod(thread, size); }

Exprs ThreadGroup::Combine(Exprs state, Combiner combine, bool is_commutative) const {
  const Expr lane = Convert(Mod(thread, kWarpSize), Rep::kU32);
  const auto within_warp = [&](int64_t lanes) {
    for (int64_t distance = 1; distance < lanes; distance *= 2) {
      const Exprs other = Exchanged(kernel, state, lane ^ distance);
      const Expr is_first = is_commutative ? kernel.pool().Bool(true) : Equal(lane & distance, 0);
      state = combine(Selected(is_first, state, other), Selected(is_first, other, state));
    }
  };
  within_warp(std::min(size, kWarpSize));
  if (size <= kWarpSize) return state;
  const int64_t warps = size / kWarpSize;
  const StateArrays partial(kernel, state, warps);
  kernel.If(Equal(lane, 0),
            [&] { kernel.Store(partial.WritesOf(FloorDiv(thread, kWarpSize), state), 1); });
  kernel.Barrier();
  state = partial.Read(kernel, Mod(thread, warps));
  kernel.Barrier();  // before a loop comes round to the store again
  within_warp(warps);
  return state;
}

Exprs ThreadGroup::Totals(const Reduction& reduction, const Exprs& state) const {
  const auto combine = [&](const Exprs& a, const Exprs& b) { return reduction.Combine(a, b); };
  return combine(reduction.initial,
                 Combine(reduction.AcrossLanes(state), combine, reduction.is_commutative));
}

}  // namespace hlorun::codegen::gpu
