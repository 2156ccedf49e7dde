#include "codegen/gpu/schedules/schedules.h"

#include <bit>

#include "codegen/kernel/loops.h"
#include "codegen/kernel/row_stages.h"
#include "codegen/kernel/sorting.h"

namespace hlorun::codegen::gpu {
namespace {

// A block for each row, with the values between the stages in shared memory.
Kernel ScheduleRows(Pool& pool, const Computation& fused, int64_t rows) {
  constexpr int64_t kElementsPerThread = 8;
  int64_t longest = 1;
  for (const Instruction* x : fused.instructions())
    longest = std::max(longest, x->shape.Leaves()[0]->size() / rows);
  const auto wanted = CeilPowerOfTwo(longest / kElementsPerThread);
  const int64_t size = std::clamp(wanted, kWarpSize, 2 * kUsualBlockSize);

  KernelBuilder kernel(pool);
  kernel.NameSchedule("rows");
  const auto [row, thread] = kernel.Blocks(rows, size);
  double work = 0;
  ForEachStage(kernel, fused, row, rows,
               [&, team = Team{kernel, thread, size}](const Formula& stage) {
                 team.Run(stage);
                 kernel.Barrier();
                 work += WorkOf(stage);
               });
  return std::move(kernel).Finish(work * static_cast<double>(rows));
}

}  // namespace

void Schedule(Routine& routine, const Instruction& fusion) {
  const Computation& fused = *fusion.called[0];
  switch (fusion.kernel().kind) {
    case KernelKind::kRows:
      return routine.kernels.push_back(ScheduleRows(*routine.pool, fused, fusion.kernel().rows));
    case KernelKind::kTopK: return AddTopK(routine, fused);
    case KernelKind::kSort:
      if (!AddParallelSort(routine, fused)) AddMergeSort(routine, fused);
      return;
    default: break;
  }
  for (const Formula& formula : FormulasOf(*routine.pool, fusion)) {
    KernelBuilder kernel(*routine.pool);
    if (formula.kind == KernelKind::kReduction) {
      if (!EmitTiledContraction(kernel, formula)) EmitReduction(kernel, formula);
    } else if (formula.kind == KernelKind::kScatter) {
      EmitScatter(kernel, formula);
    } else if (!EmitTransposingMap(kernel, formula)) {
      EmitMap(kernel, formula);
    }
    routine.kernels.push_back(std::move(kernel).Finish(WorkOf(formula)));
  }
}

}  // namespace hlorun::codegen::gpu
