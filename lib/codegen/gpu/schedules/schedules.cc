#include "codegen/gpu/schedules/schedules.h"

#include <bit>

#include "codegen/kernel/loops.h"
#include "codegen/kernel/row_stages.h"
#include "codegen/kernel/sorting.h"
#include "passes/fuse/kernel_shape.h"
#include "passes/fuse/row_kernel.h"

namespace hlorun::codegen::gpu {
namespace {

// A block for each row, with the values between the stages in shared memory.
Kernel ScheduleRows(Pool& pool, const Computation& fused) {
  constexpr int64_t kElementsPerThread = 8;
  const int64_t rows = RowsOfKernel(fused, kGpuRowLimits);
  int64_t longest = 1;
  for (const Instruction* x : fused.instructions())
    longest = std::max(longest, x->shape.Leaves()[0]->size() / rows);
  const auto wanted = CeilPowerOfTwo(longest / kElementsPerThread);
  const int64_t size = std::clamp(wanted, kWarpSize, 2 * kUsualBlockSize);

  KernelBuilder kernel(pool);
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

void Schedule(Routine& routine, const Computation& fused) {
  if (!ShapeOfKernel(fused)) return routine.kernels.push_back(ScheduleRows(*routine.pool, fused));
  if (fused.root->Is(Op::kTopK)) return AddTopK(routine, fused);
  if (fused.root->Is(Op::kSort)) {
    if (!AddParallelSort(routine, fused)) AddMergeSort(routine, fused);
    return;
  }
  for (const Formula& formula : FormulasOf(*routine.pool, fused)) {
    KernelBuilder kernel(*routine.pool);
    if (formula.reduction) {
      if (!EmitTiledContraction(kernel, formula)) EmitReduction(kernel, formula);
    } else if (formula.moment) {
      EmitScatter(kernel, formula);
    } else if (!EmitTransposingMap(kernel, formula)) {
      EmitMap(kernel, formula);
    }
    routine.kernels.push_back(std::move(kernel).Finish(WorkOf(formula)));
  }
}

}  // namespace hlorun::codegen::gpu
