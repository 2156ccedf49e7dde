#include "passes/fusion_group.h"
#include "passes/kernel_shape.h"
#include "passes/passes.h"

namespace hlorun {

bool OutlineKernels(Module& module) {
  bool changed = false;
  for (Computation* computation : SequentialComputations(module)) {
    std::vector<FusionGroup> groups;
    for (Instruction* x : computation->instructions()) {
      // A reshape only gives its operand's buffer another name.
      if ((IsElementalOp(*x) && !x->Is(Op::kReshape)) || IsHeroOp(*x)) groups.push_back({{x}, {x}});
    }
    changed |= ApplyFusionGroups(*computation, groups);
  }
  return changed;
}

}  // namespace hlorun
