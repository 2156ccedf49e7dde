// Reductions whose terms may be regrouped are shared among threads, in a fixed order.
#include <bit>

#include "codegen/gpu/schedules/schedules.h"
#include "codegen/kernel/index.h"
#include "codegen/kernel/loops.h"

namespace hlorun::codegen::gpu {
namespace {

// Enough to keep a large GPU busy.
constexpr int64_t kThreadsWanted = 1 << 17;
constexpr int64_t kLeastSharedTerms = 32;

int64_t TermCount(const Formula& formula) {
  return Product(ExtentsOf(formula.AxesOf(Role::kReduced)));
}
bool IsWorthSharing(const Formula& formula) {
  return !formula.reduction.value().identity.empty() && TermCount(formula) >= kLeastSharedTerms;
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

// Shared memory for `count` states.
class SharedStates {
 public:
  SharedStates(KernelBuilder& kernel, const Exprs& like, int64_t count)
      : kernel_(kernel), like_(like) {
    for (const Expr part : like)
      arrays_.push_back(kernel.Scratch(part->rep == Rep::kBool ? Rep::kU8 : part->rep, count));
  }

  void Store(Expr place, const Exprs& state) {
    for (size_t i = 0; i < state.size(); ++i)
      kernel_.Store(arrays_[i], place, Convert(state[i], arrays_[i]->rep));
  }

  Exprs Read(Expr place) {
    Exprs state;
    for (const Expr array : arrays_)
      state.push_back(Convert(kernel_.Read(array, place), like_[state.size()]->rep));
    return state;
  }

 private:
  KernelBuilder& kernel_;
  Exprs like_, arrays_;
};

// Combines every `step`th vector of terms from `first` on.
Exprs PartialTotals(KernelBuilder& kernel, const Formula& formula, const Substitution& at,
                    const VectorAxes& terms, Expr first, int64_t step) {
  const Reduction& reduction = formula.reduction.value();
  Exprs state = reduction.identity;
  for (Expr& part : state) part = Spread(part, terms.lanes);
  state = kernel.Fold(CeilDiv(terms.count(), step), state, [&](Expr i, const Exprs& before) {
    const Expr vector = i * step + first;
    Substitution point = terms.At(at, Min(vector, terms.count() - 1));
    return Selected(vector < terms.count(), formula.Accumulate(point, before), before);
  });
  return reduction.AcrossLanes(state);
}

// A team for each result, along its row of terms.
void EmitRowReduction(KernelBuilder& kernel, const Formula& formula) {
  constexpr int64_t kTermsPerThread = 8, kLargestBlock = 1024;
  const Axes parallel = formula.AxesOf(Role::kParallel);
  const int64_t results = Product(ExtentsOf(parallel));
  const int64_t size =
      FloorPowerOfTwo(std::min(TermCount(formula) / kTermsPerThread,
                               std::clamp(kThreadsWanted / results, kWarpSize, kLargestBlock)));
  const int64_t teams = size > kWarpSize ? 1 : kUsualBlockSize / size;
  kernel.NameSchedule("row-reduction");
  const auto [block, thread] = kernel.Blocks(CeilDiv(results, teams), teams * size);
  const Team team{kernel, thread, size};
  const Expr result = block * teams + FloorDiv(thread, size);
  const Substitution at = Placed({}, parallel, Min(result, results - 1));
  const Exprs totals = team.Reduce(formula, at);
  kernel.If((result < results) & Equal(team.member(), 0), [&] {
    kernel.Store(formula.WritesAt(at.With(formula.reduction.value().totals, totals)), 1);
  });
}

// A warp reads neighbouring columns, and the warps of a block share out the rows.
void EmitColumnReduction(KernelBuilder& kernel, const Formula& formula, int64_t warps) {
  const Reduction& reduction = formula.reduction.value();
  const Axes parallel = formula.AxesOf(Role::kParallel);
  const int64_t results = Product(ExtentsOf(parallel));
  kernel.NameSchedule("column-reduction");
  const auto [block, thread] = kernel.Blocks(CeilDiv(results, kWarpSize), warps * kWarpSize);
  const Expr lane = Mod(thread, kWarpSize), warp = FloorDiv(thread, kWarpSize),
             result = block * kWarpSize + lane;
  const Substitution at = Placed({}, parallel, Min(result, results - 1));
  SharedStates partial(kernel, reduction.identity, warps * kWarpSize);
  partial.Store(thread, PartialTotals(kernel, formula, at,
                                      VectorAxes(formula.AxesOf(Role::kReduced), {}), warp, warps));
  kernel.Barrier();
  kernel.If((result < results) & Equal(warp, 0), [&] {
    const Exprs totals = kernel.Fold(warps, reduction.initial, [&](Expr i, const Exprs& before) {
      return reduction.Combine(before, partial.Read(i * kWarpSize + lane));
    });
    kernel.Store(formula.WritesAt(at.With(reduction.totals, totals)), 1);
  });
}

// A warp for each line, which it takes 32 terms at a time, by doubling.
void EmitRunningTotals(KernelBuilder& kernel, const Formula& formula) {
  constexpr int64_t kWarps = 4;
  const Reduction& reduction = formula.reduction.value();
  const Axes parallel = formula.AxesOf(Role::kParallel), reduced = formula.AxesOf(Role::kReduced);
  const int64_t lines = Product(ExtentsOf(parallel)), length = TermCount(formula);
  kernel.NameSchedule("running-totals");
  const auto [block, thread] = kernel.Blocks(CeilDiv(lines, kWarps), kWarps * kWarpSize);
  const Expr lane = Mod(thread, kWarpSize), line = block * kWarps + FloorDiv(thread, kWarpSize);
  kernel.Fold(CeilDiv(length, kWarpSize), reduction.initial, [&](Expr chunk, const Exprs& carry) {
    const Expr position = chunk * kWarpSize + lane;
    Substitution at = Placed(Placed({}, parallel, line), reduced, position);
    Exprs totals = at(reduction.terms);
    for (int64_t distance = 1; distance < kWarpSize; distance *= 2) {
      totals = Selected(
          lane >= distance,
          reduction.Combine(Exchanged(kernel, totals, Max(lane - distance, 0)), totals), totals);
    }
    totals = reduction.Combine(carry, totals);
    kernel.If((line < lines) & (position < length),
              [&] { kernel.Store(formula.WritesAt(at.With(reduction.totals, totals)), 1); });
    return Exchanged(kernel, totals, Like(lane, kWarpSize - 1));
  });
}

}  // namespace

Expr Team::member() const { return Mod(thread, size); }

Exprs Team::Combine(Exprs state,
                    absl::FunctionRef<Exprs(const Exprs&, const Exprs&)> combine) const {
  const Expr lane = Convert(Mod(thread, kWarpSize), Rep::kU32);
  const auto within_warp = [&](int64_t lanes) {
    for (int64_t distance = lanes / 2; distance > 0; distance /= 2)
      state = combine(state, Exchanged(kernel, state, lane ^ distance));
  };
  within_warp(std::min(size, kWarpSize));
  if (size <= kWarpSize) return state;
  const int64_t warps = size / kWarpSize;
  SharedStates partial(kernel, state, warps);
  kernel.If(Equal(lane, 0), [&] { partial.Store(FloorDiv(thread, kWarpSize), state); });
  kernel.Barrier();
  state = partial.Read(Mod(thread, warps));
  kernel.Barrier();  // before a loop comes round to the store again
  within_warp(warps);
  return state;
}

Exprs Team::Reduce(const Formula& formula, const Substitution& at) const {
  const Reduction& reduction = formula.reduction.value();
  const Exprs own =
      PartialTotals(kernel, formula, at,
                    VectorAxes(formula.AxesOf(Role::kReduced), formula.Inputs()), member(), size);
  return reduction.Combine(reduction.initial, Combine(own, [&](const Exprs& a, const Exprs& b) {
                             return reduction.Combine(a, b);
                           }));
}

void Team::Run(const Formula& formula) const {
  const Axes parallel = formula.AxesOf(Role::kParallel);
  if (formula.reduction && IsWorthSharing(formula) && Product(ExtentsOf(parallel)) < kWarpSize) {
    return kernel.For(Product(ExtentsOf(parallel)), [&](Expr result) {
      const Substitution at = Placed({}, parallel, result);
      const Exprs totals = Reduce(formula, at);
      kernel.If(Equal(member(), 0), [&] {
        kernel.Store(formula.WritesAt(at.With(formula.reduction.value().totals, totals)), 1);
      });
    });
  }
  const VectorAxes vectors(parallel, formula.reduction ? Exprs() : formula.Outputs());
  kernel.For(CeilDiv(vectors.count(), size), [&](Expr i) {
    const Expr vector = i * size + member();
    const Substitution at = vectors.At({}, Min(vector, vectors.count() - 1));
    kernel.If(vector < vectors.count(), [&] {
      formula.reduction ? RunPoint(kernel, formula, at)
                        : kernel.Store(formula.WritesAt(at), vectors.lanes);
    });
  });
}

void EmitReduction(KernelBuilder& kernel, const Formula& formula) {
  const Axes parallel = formula.AxesOf(Role::kParallel);
  const int64_t results = Product(ExtentsOf(parallel));
  if (IsWorthSharing(formula)) {
    const bool is_by_row = results < kWarpSize || !IsContiguousAlong(formula.Inputs(), parallel);
    if (formula.reduction.value().is_running) {
      if (is_by_row) return EmitRunningTotals(kernel, formula);
    } else if (is_by_row) {
      return EmitRowReduction(kernel, formula);
    } else if (const int64_t warps = FloorPowerOfTwo(
                   std::min({kThreadsWanted / results, TermCount(formula) / 8, kWarpSize}));
               warps > 1) {
      return EmitColumnReduction(kernel, formula, warps);
    }
  }
  kernel.NameSchedule("serial-reduction");
  RunPoint(kernel, formula, Placed({}, parallel, kernel.Tasks(results)));
}

}  // namespace hlorun::codegen::gpu
