#include "codegen/cpu/schedules.h"

#include "codegen/sorting.h"

namespace hlorun::codegen::cpu {

void Schedule(Routine& routine, const Computation& fused, const Target& target) {
  if (fused.root->Is(Op::kTopK))
    return AddTopK(routine, fused, target.LanesOf(ValueRep(fused.root->operand(0)->type())));
  if (fused.root->Is(Op::kSort)) {
    if (!AddRadixSort(routine, fused)) AddMergeSort(routine, fused);
    return;
  }
  for (const Formula& formula : FormulasOf(*routine.pool, fused)) {
    routine.kernels.push_back(formula.reduction ? ScheduleReduction(formula, target)
                              : formula.moment  ? ScheduleScatter(formula, target)
                                                : ScheduleMap(formula, target));
  }
}

}  // namespace hlorun::codegen::cpu
