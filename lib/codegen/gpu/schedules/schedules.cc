#include "codegen/gpu/schedules/schedules.h"

#include "codegen/gpu/schedules/associativity.h"
#include "codegen/kernel/sorting.h"
#include "passes/fuse/kernel_shape.h"

namespace hlorun::codegen::gpu {

void Schedule(Routine& routine, const Instruction& fusion, const Target& target) {
  routine.pool->is_for_gpu = true;
  const Computation& fused = *fusion.called[0];
  switch (fusion.kernel().kind) {
    case KernelKind::kRows:
      if (!AddRowsInRegisters(routine, fused, fusion.kernel().rows))
        AddRowsInMemory(routine, fused, fusion.kernel().rows);
      return;
    case KernelKind::kAttention: return AddAttention(routine, fused, target);
    case KernelKind::kSiblings: return AddSiblings(routine, fused);
    case KernelKind::kTopK: return AddTopK(routine, fused, target.sorter);
    case KernelKind::kSort:
      if (!AddParallelSort(routine, fused, target.sorter)) AddMergeSort(routine, fused);
      return;
    default: break;
  }
  const Instruction* hero = ShapeOfKernel(fused).value().hero;
  for (const Formula& formula : FormulasOf(*routine.pool, fusion)) {
    if (formula.kind == KernelKind::kScatter) {
      AddScatter(routine, formula, *hero, target.sorter);
    } else if (formula.kind != KernelKind::kReduction) {
      AddMap(routine, formula);
    } else if (!(target.has_tensor_cores && AddTensorContraction(routine, formula, *hero)) &&
               !AddTiledContraction(routine, formula)) {
      AddReduction(routine, MadeRegroupable(formula, *hero));
    }
  }
}

void AddKernel(Routine& routine, std::string_view schedule, double work,
               absl::FunctionRef<void(KernelBuilder&)> emit) {
  KernelBuilder kernel(*routine.pool);
  kernel.NameSchedule(schedule);
  emit(kernel);
  routine.kernels.push_back(std::move(kernel).Finish(work));
}

}  // namespace hlorun::codegen::gpu
