// Reductions. The lanes run along the terms of one result where those may be regrouped, or else
// across neighbouring results, each of which then takes its terms in order.
#include "codegen/cpu/schedules/prefetch.h"
#include "codegen/cpu/schedules/schedules.h"
#include "codegen/cpu/schedules/vectors.h"
#include "codegen/kernel/index.h"
#include "codegen/kernel/loops.h"

namespace hlorun::codegen::cpu {
namespace {

// Enough independent chains to hide the latency of an addition.
constexpr int64_t kMostChains = 4;

Exprs SpreadAll(Exprs values, int64_t lanes) {
  for (Expr& value : values) value = Spread(value, lanes);
  return values;
}

class ReductionScheduler {
 public:
  ReductionScheduler(KernelBuilder& kernel, const Formula& formula, const VectorAxis& vectors)
      : formula_(formula),
        reduction_(formula.reduction.value()),
        vectors_(vectors),
        kernel_(kernel),
        parallel_(formula.AxesOf(Role::kParallel)),
        reduced_(formula.AxesOf(Role::kReduced)),
        copies_(CopiesAllowed(Join(formula.Inputs(), reduction_.combined))),
        tasks_(TaskCountFor(vectors.work)) {}

  void Run(const Target& target) && {
    constexpr int64_t kLeastVectors = 8;
    const bool has_long_columns =
        reduced_.size() == 1 && reduced_[0].extent >= target.fewest_banded_rows &&
        vectors_.lanes > 1 && vectors_.vector_count() >= kLeastVectors && !reduction_.is_running &&
        std::ranges::none_of(reduction_.terms, [](Expr x) { return x->rep == Rep::kBool; });
    if (vectors_.axis.role == Role::kReduced) {
      kernel_.NameSchedule("row-reduction");
      AlongTerms();
    } else if (has_long_columns) {
      kernel_.NameSchedule("banded-reduction");
      AcrossResultsInMemory(target.threads);
    } else {
      kernel_.NameSchedule(reduction_.is_running ? "running-totals" : "column-reduction");
      AcrossResultsInRegisters();
    }
  }

 private:
  // The states of several chains are kept in one list.
  Exprs Chain(const Exprs& states, int64_t chain) const {
    return Pick(states,
                Sequence(std::ssize(reduction_.terms), chain * std::ssize(reduction_.terms)));
  }

  Exprs Chains(const Exprs& state, int64_t count) const {
    Exprs states;
    for (int64_t chain = 0; chain < count; ++chain)
      states = Join(std::move(states), SpreadAll(state, vectors_.lanes));
    return states;
  }

  // Adds `count` vectors of terms from `start` on, one to each of the first chains.
  Exprs AddVectors(const Substitution& at, Expr start, int64_t count, Exprs states) const {
    for (int64_t chain = 0; chain < count; ++chain) {
      Substitution point = vectors_.From(at, start + chain * vectors_.lanes);
      const Exprs next = formula_.Accumulate(point, Chain(states, chain));
      const Expr is_term = point(vectors_.axis.variable) < vectors_.axis.extent;
      for (size_t i = 0, place = chain * next.size(); i < next.size(); ++i, ++place)
        states[place] = Select(is_term, next[i], states[place]);
    }
    return states;
  }

  void AlongTerms() {
    std::erase_if(reduced_,
                  [&](const Axis& axis) { return axis.variable == vectors_.axis.variable; });
    const int64_t chains = std::min({kMostChains, copies_, CeilDiv(vectors_.vector_count(), 2)});
    const int64_t step = chains * vectors_.lanes, whole = vectors_.axis.extent / step;
    Nest(kernel_, parallel_, {}, tasks_, [&](const Substitution& at, const Exprs&) {
      const Exprs states =
          FoldAxes(kernel_, reduced_, at, Chains(reduction_.identity, chains), 1,
                   [&](Substitution& row, const Exprs& before) {
                     const Exprs after = kernel_.Fold(whole, before, [&](Expr i, const Exprs& now) {
                       PrefetchUpcoming(kernel_, formula_.upcoming,
                                        VectorAxis{vectors_.axis, step}.From(row, i * step));
                       return AddVectors(row, i * step, chains, now);
                     });
                     return AddVectors(row, formula_.pool->Index(whole * step),
                                       vectors_.vector_count() - whole * chains, after);
                   });
      Exprs total = Chain(states, 0);
      for (int64_t chain = 1; chain < chains; ++chain)
        total = reduction_.Combine(total, Chain(states, chain));
      total = reduction_.Combine(reduction_.initial, reduction_.AcrossLanes(total));
      kernel_.Store(formula_.WritesAt(at.With(reduction_.totals, total)), 1);
    });
  }

  void StoreTotals(const Substitution& at, Expr start, const Exprs& totals) {
    vectors_.Store(kernel_,
                   formula_.WritesAt(vectors_.From(at, start).With(reduction_.totals, totals)),
                   start);
  }

  void AcrossResultsInRegisters() {
    const bool is_written_out = Product(ExtentsOf(reduced_)) <= copies_;
    const int64_t most =
        is_written_out ? 1 : std::min({kMostChains, copies_, CopiesAllowed(formula_.Outputs())});
    const int64_t chains = CeilDiv(vectors_.vector_count(), CeilDiv(vectors_.vector_count(), most));
    Nest(kernel_, parallel_, {{vectors_.axis, chains * vectors_.lanes}}, tasks_,
         [&](const Substitution& at, const Exprs& starts) {
           const auto start = [&](int64_t chain) { return starts[0] + chain * vectors_.lanes; };
           const auto store = [&](const Substitution& point, const Exprs& states) {
             for (int64_t chain = 0; chain < chains; ++chain)
               StoreTotals(point, start(chain), Chain(states, chain));
           };
           const Exprs totals = FoldAxes(
               kernel_, reduced_, at, Chains(reduction_.initial, chains),
               2 * copies_ / (chains + 1), [&](Substitution& term, const Exprs& states) {
                 Exprs next;
                 for (int64_t chain = 0; chain < chains; ++chain) {
                   Substitution point = vectors_.From(term, start(chain));
                   next = Join(std::move(next), formula_.Accumulate(point, Chain(states, chain)));
                 }
                 if (reduction_.is_running) store(term, next);
                 return next;
               });
           if (!reduction_.is_running) store(at, totals);
         });
  }

  // Walking down a few columns at a time would defeat the prefetcher, so a task keeps the totals
  // of a wide band in the cache, and adds a few whole rows of it at a time.
  void AcrossResultsInMemory(int64_t threads) {
    constexpr int64_t kRowsAtOnce = 8, kNarrowestBand = 8, kWidestBand = 256;
    const Axis& rows = reduced_[0];
    const int64_t lanes = vectors_.lanes, count = vectors_.vector_count();
    const int64_t others = Product(ExtentsOf(parallel_)) / vectors_.axis.extent;
    const int64_t bands =
        RoundUp(CeilDiv(count, kWidestBand), CeilDiv(std::min(tasks_, threads), others));
    const int64_t band = std::max(CeilDiv(count, bands), kNarrowestBand);
    Exprs totals;
    for (const Expr term : reduction_.terms)
      totals.push_back(kernel_.Scratch(term->rep, band * lanes));

    Nest(kernel_, parallel_, {{vectors_.axis, band * lanes}}, tasks_,
         [&](const Substitution& at, const Exprs& starts) {
           const auto update_band = [&](const auto& update) {
             kernel_.For(formula_.pool->Index(0), Min(-FloorDiv(starts[0], lanes) + count, band),
                         [&](Expr vector) {
                           const Expr place = vector * lanes + formula_.pool->Lane(lanes);
                           Exprs state;
                           for (const Expr array : totals)
                             state.push_back(LoadAfter(kernel_.Now(), array, place));
                           std::vector<Write> writes;
                           for (const Expr value : update(starts[0] + vector * lanes, state))
                             writes.push_back({totals[writes.size()], place, value});
                           kernel_.Store(writes, lanes);
                         });
           };
           update_band([&](Expr, const Exprs&) { return reduction_.initial; });
           kernel_.For(CeilDiv(rows.extent, kRowsAtOnce), [&](Expr group) {
             update_band([&](Expr start, const Exprs& state) {
               const Axes few = {Axis::Make(*formula_.pool, kRowsAtOnce)};
               return FoldAxes(
                   kernel_, few, {}, state, copies_,
                   [&](Substitution& in_group, const Exprs& before) {
                     const Expr row = group * kRowsAtOnce + in_group(few[0].variable);
                     Substitution point = vectors_.From(at.With(rows.variable, row), start);
                     Exprs after = formula_.Accumulate(point, before);
                     // The parts of a state advance together, or their masks outgrow the registers.
                     for (size_t i = 0; i < after.size(); ++i)
                       after[i] = kernel_.Compute(Select(row < rows.extent, after[i], before[i]));
                     return after;
                   });
             });
           });
           update_band([&](Expr start, const Exprs& state) {
             StoreTotals(at, start, state);
             return Exprs();
           });
         });
  }

  const Formula& formula_;
  const Reduction& reduction_;
  VectorAxis vectors_;
  KernelBuilder& kernel_;
  Axes parallel_, reduced_;
  int64_t copies_;  // of the code for one term
  int64_t tasks_;
};

// A maximum or a minimum of f32 that minds NaNs and the signs of zeros takes several steps, each
// of which waits for the last. That of integers takes one, so a long one compares integer keys.
std::optional<Formula> WithIntegerKeys(Formula formula) {
  constexpr int64_t kFewestTerms = 32, kNansOfOneSign = 0x7fffff;
  Reduction& reduction = formula.reduction.value();
  const Expr combined = reduction.combined[0];
  if (reduction.identity.size() != 1 || reduction.is_running || combined->rep != Rep::kF32 ||
      (!combined->Is(Code::kMax) && !combined->Is(Code::kMin)) ||
      combined->operands != Join(reduction.left, reduction.right) ||
      formula.PointCount(Role::kReduced) < kFewestTerms)
    return std::nullopt;
  // In the order of the bits, NaNs lie at both ends. The offset wraps them all to the winning one.
  const int64_t offset = combined->Is(Code::kMax) ? -kNansOfOneSign : kNansOfOneSign;
  const auto mirrored = [](Expr bits) { return bits ^ ((bits >> 31) & INT32_MAX); };
  const auto variable = [&] { return formula.pool->Variable("key", Rep::kS32); };
  for (Exprs* values : {&reduction.terms, &reduction.initial, &reduction.identity})
    *values = {mirrored(Bitcast(values->front(), Rep::kS32)) + offset};
  reduction.left = {variable()};
  reduction.right = {variable()};
  reduction.combined = {Make(combined->code, Join(reduction.left, reduction.right))};
  const Expr total = std::exchange(reduction.totals[0], variable());
  formula.writes = formula.WritesAt(
      Substitution().With(total, Bitcast(mirrored(reduction.totals[0] - offset), Rep::kF32)));
  return formula;
}

}  // namespace

double EmitReduction(KernelBuilder& kernel, const Formula& formula, const Target& target) {
  if (const std::optional<Formula> keyed = WithIntegerKeys(formula))
    return EmitReduction(kernel, *keyed, target);
  const Reduction& reduction = formula.reduction.value();
  const bool may_regroup = !reduction.identity.empty() && !reduction.is_running;
  const VectorAxis vectors = ChooseVectorAxis(formula, target, [&](const Axis& axis) {
    return axis.role == Role::kParallel || may_regroup;
  });
  if (!reduction.factors.empty()) {
    if (const std::optional<double> work = EmitThinProduct(kernel, formula, target)) return *work;
    const MatmulPlan plan = PlanMatmul(formula, target);
    if (plan.work < vectors.work && plan.row_count() > 1 && plan.column_count() > 1)
      return EmitMatmul(kernel, formula, plan, target);
  }
  ReductionScheduler(kernel, formula, vectors).Run(target);
  return vectors.work;
}

}  // namespace hlorun::codegen::cpu
