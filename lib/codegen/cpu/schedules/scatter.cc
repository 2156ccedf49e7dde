// Scatters. Every task goes through all the indices in order, for its own part of each slice.
#include "codegen/cpu/schedules/prefetch.h"
#include "codegen/cpu/schedules/schedules.h"
#include "codegen/cpu/schedules/vectors.h"
#include "codegen/kernel/index.h"
#include "codegen/kernel/loops.h"

namespace hlorun::codegen::cpu {

double EmitScatter(KernelBuilder& kernel, const Formula& formula, const Target& target) {
  kernel.NameSchedule("scatter");
  const VectorAxis vectors = ChooseVectorAxis(formula, target, [&](const Axis& axis) {
    const auto is_contiguous = [&](const Write& write) {
      return StrideAlong(write.index, axis.variable) == 1;
    };
    return axis.role != Role::kOrdered && !DependsOn(formula.condition, axis.variable) &&
           std::ranges::all_of(formula.writes, is_contiguous);
  });
  const Axes parallel = formula.AxesOf(Role::kParallel);
  Axes in_order = Join(formula.AxesOf(Role::kOrdered), formula.AxesOf(Role::kOverlapping));
  std::erase_if(in_order, [&](const Axis& axis) { return axis.variable == vectors.axis.variable; });
  const int64_t tasks = TaskCountFor(vectors.work);
  const bool shares_slices = vectors.axis.role == Role::kParallel &&
                             Product(ExtentsOf(parallel)) < target.threads * vectors.axis.extent;
  const int64_t chunk =
      CeilDiv(vectors.vector_count(), shares_slices ? std::min(tasks, target.threads) : 1);
  const Exprs upcoming = SlicesAhead(formula, vectors.axis);

  Nest(kernel, parallel, {{vectors.axis, chunk * vectors.lanes}}, tasks,
       [&](const Substitution& at, const Exprs& starts) {
         FoldAxes(kernel, in_order, at, {}, 1, [&](Substitution& slice, const Exprs& none) {
           const Expr first = FloorDiv(starts[0], vectors.lanes);
           kernel.For(first, Min(first + chunk, vectors.vector_count()), [&](Expr vector) {
             Substitution point = vectors.From(slice, vector * vectors.lanes);
             PrefetchUpcoming(kernel, upcoming, point);
             kernel.If(point(formula.condition), [&] {
               vectors.Store(kernel, formula.WritesAt(point.With(formula.moment, kernel.Now())),
                             vector * vectors.lanes);
             });
           });
           return none;
         });
       });
  return vectors.work;
}

}  // namespace hlorun::codegen::cpu
