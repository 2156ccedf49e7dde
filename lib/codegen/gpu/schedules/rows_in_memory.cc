// A row kernel of any form. A block takes some rows through one stage after another, with the
// values between the stages in shared memory if they fit.
#include "codegen/gpu/schedules/thread_group.h"
#include "codegen/kernel/contraction.h"
#include "codegen/kernel/index.h"
#include "codegen/kernel/loops.h"
#include "codegen/kernel/row_stages.h"
#include "passes/fuse/row_kernel.h"

namespace hlorun::codegen::gpu {
namespace {

// Several groups take a result each, or else the whole block takes one after another.
void ShareOutTerms(const ThreadGroup& block, const Formula& stage) {
  KernelBuilder& kernel = block.kernel;
  const Reduction& reduction = stage.reduction.value();
  const int64_t results = stage.PointCount(Role::kParallel);
  const VectorAxes terms(stage.AxesOf(Role::kReduced), stage.Inputs());
  const ThreadGroup group{kernel, block.thread,
                          results * kWarpSize * 2 < block.size
                              ? block.size
                              : std::min(kWarpSize, FloorPowerOfTwo(terms.count()))};
  Share::Interleaved(results, block.size / group.size, FloorDiv(block.thread, group.size))
      .Fold(kernel, 1, {}, [&](Expr result, Expr is_own, const Exprs& none) {
        const Substitution at = Placed({}, stage.AxesOf(Role::kParallel), result);
        const Exprs totals = group.Totals(
            reduction, PartialTotals(kernel, stage, at, terms, group.size, group.member(), 1, 1));
        kernel.If(is_own & Equal(group.member(), 0),
                  [&] { kernel.Store(stage.WritesAt(at.With(reduction.totals, totals)), 1); });
        return none;
      });
}

void ShareOutResults(const ThreadGroup& block, const Formula& stage) {
  KernelBuilder& kernel = block.kernel;
  const VectorAxes vectors(stage.AxesOf(Role::kParallel),
                           stage.reduction ? Exprs() : stage.Outputs());
  Share::Interleaved(vectors.count(), block.size, block.thread)
      .Fold(kernel, 1, {}, [&](Expr vector, Expr is_own, const Exprs& none) {
        const Substitution at = vectors.At({}, vector);
        kernel.If(is_own, [&] {
          if (stage.reduction) {
            RunPoint(kernel, stage, at);
          } else {
            kernel.Store(stage.WritesAt(at), vectors.lanes);
          }
        });
        return none;
      });
}

}  // namespace

void AddRowsInMemory(Routine& routine, const Computation& fused, int64_t rows) {
  constexpr int64_t kPointsPerThread = 8, kMostSharedRowBytes = 40 << 10;
  int64_t points = 1, bytes = 0;
  for (const Instruction* stage : fused.instructions()) {
    if (!stage->Is(Op::kFusion)) continue;
    points = std::max(points, PointsOfStage(*stage));
    bytes += stage->shape.TotalBytes();
  }
  // Short rows are taken several at a time, to give a warp enough to do.
  int64_t together = std::max<int64_t>(1, kWarpSize * kPointsPerThread / CeilDiv(points, rows));
  while (rows % together != 0) --together;
  const int64_t blocks = rows / together;
  const int64_t size = std::clamp(CeilPowerOfTwo(points / blocks / kPointsPerThread), kWarpSize,
                                  2 * kUsualBlockSize);

  KernelBuilder kernel(*routine.pool);
  kernel.NameSchedule("rows-in-memory");
  const auto [block, thread] = kernel.Blocks(blocks, size);
  const ThreadGroup group{kernel, thread, size};
  double work = 0;
  const auto run = [&](const Formula& stage) {
    if (stage.reduction && IsWorthSharing(stage)) {
      ShareOutTerms(group, stage);
    } else {
      ShareOutResults(group, stage);
    }
    kernel.Barrier();
    work += WorkOf(stage);
  };
  ForEachStage(kernel, fused, block, blocks, run,
               bytes / blocks > kMostSharedRowBytes ? &routine : nullptr);
  routine.kernels.push_back(std::move(kernel).Finish(work * static_cast<double>(blocks)));
}

}  // namespace hlorun::codegen::gpu
