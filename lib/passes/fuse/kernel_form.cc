#include "passes/fuse/kernel_form.h"

#include "passes/fuse/attention.h"
#include "passes/fuse/kernel_shape.h"
#include "passes/fuse/row_kernel.h"
#include "passes/fuse/siblings.h"

namespace hlorun {
namespace {

KernelKind KindLedBy(const Instruction* hero) {
  if (hero == nullptr) return KernelKind::kMap;
  switch (hero->op) {
    case Op::kScatter: return KernelKind::kScatter;
    case Op::kDynamicUpdateSlice: return KernelKind::kSliceUpdate;
    case Op::kConcatenate: return KernelKind::kConcatenation;
    case Op::kSort: return KernelKind::kSort;
    case Op::kTopK: return KernelKind::kTopK;
    default: return KernelKind::kReduction;
  }
}

bool IsJustAnFft(const Computation& fused) {
  return fused.size() == 2 && fused.parameters().size() == 1 && IsKernelFft(*fused.root);
}

void RecordIn(const Computation& computation, const Target& target) {
  for (Instruction* x : computation.instructions()) {
    if (!x->Is(Op::kFusion)) continue;
    std::get<FusionAttrs>(x->attributes).kernel = FormOfKernel(*x->called[0], target);
    if (x->kernel().kind == KernelKind::kRows || x->kernel().kind == KernelKind::kSiblings)
      RecordIn(*x->called[0], target);
  }
}

}  // namespace

KernelForm FormOfKernel(const Computation& fused, const Target& target) {
  if (const std::optional<KernelShape> shape = ShapeOfKernel(fused))
    return {KindLedBy(shape->hero)};
  if (target.has_fft_kernel && IsJustAnFft(fused)) return {KernelKind::kFft};
  if (target.has_tensor_cores && AttentionOfKernel(fused)) return {KernelKind::kAttention};
  if (target.fuses_siblings && IsKernelOfSiblings(fused)) return {KernelKind::kSiblings};
  const int64_t rows = RowsOfKernel(fused, target.rows);
  return {rows > 1 ? KernelKind::kRows : KernelKind::kNone, rows};
}

void RecordKernelForms(Module& module, const Target& target) {
  for (const Computation* computation : SequentialComputations(module))
    RecordIn(*computation, target);
}

}  // namespace hlorun
