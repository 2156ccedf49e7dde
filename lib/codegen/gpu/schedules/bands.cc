#include "codegen/gpu/schedules/bands.h"

#include "codegen/gpu/schedules/thread_group.h"
#include "codegen/kernel/index.h"
#include "codegen/kernel/loops.h"

namespace hlorun::codegen::gpu {

void AddInBands(Routine& routine, const Formula& formula, int64_t bands, BandLayout layout,
                std::string_view schedule, BandSchedule emit) {
  Pool& pool = *routine.pool;
  const Axis band = Axis::Make(pool, bands, Role::kReduced);
  const auto add = [&](const Formula& banded) {
    AddKernel(routine, schedule, WorkOf(formula),
              [&](KernelBuilder& kernel) { emit(kernel, banded, band); });
  };
  if (bands == 1) return add(formula);

  const Reduction& reduction = formula.reduction.value();
  const Axes parallel = formula.AxesOf(Role::kParallel);
  const int64_t results = Product(ExtentsOf(parallel));
  const Expr result = Flatten(pool, VariablesOf(parallel), ExtentsOf(parallel));
  const Expr place = layout == BandLayout::kByResult ? result * bands + band.variable
                                                     : band.variable * results + result;
  const StateArrays totals(routine, reduction.identity, results * bands);

  Formula within = formula;
  within.reduction.value().initial = reduction.identity;
  within.writes = totals.WritesOf(place, reduction.totals);
  add(within);

  Formula across = formula;
  across.axes = Join(parallel, Axes{band});
  across.condition = pool.Bool(true);
  across.reduction.value().terms = totals.Load(place);
  across.reduction.value().factors.clear();
  AddReduction(routine, across);
}

}  // namespace hlorun::codegen::gpu
