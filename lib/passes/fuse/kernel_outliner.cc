#include "passes/fuse/fusion_group.h"
#include "passes/fuse/kernel_shape.h"
#include "passes/passes.h"

namespace hlorun {

namespace {

// A reshape only gives its operand's buffer another name.
bool IsKernelOp(const Instruction& x) {
  return (IsElementalOp(x) && !x.Is(Op::kReshape)) || IsHeroOp(x);
}

bool OutlineWhere(Module& module, bool (*is_kernel)(const Instruction&)) {
  bool changed = false;
  for (Computation* computation : SequentialComputations(module)) {
    std::vector<FusionGroup> groups;
    for (Instruction* x : computation->instructions()) {
      if (is_kernel(*x)) groups.push_back({{x}, {x}});
    }
    changed |= ApplyFusionGroups(*computation, groups);
  }
  return changed;
}

}  // namespace

bool OutlineKernels(Module& module, const PassContext&) { return OutlineWhere(module, IsKernelOp); }
bool OutlineTransforms(Module& module, const PassContext&) {
  return OutlineWhere(module, IsKernelFft);
}

}  // namespace hlorun
