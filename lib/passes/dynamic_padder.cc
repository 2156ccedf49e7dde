#include "ir/rewrite.h"
#include "passes/passes.h"

namespace hlorun {

bool PadDynamicDimensions(Module& module) {
  for (const Computation* computation : module.CalledComputations()) {
    for (const Instruction* x : computation->instructions()) {
      if (x->shape.bounded_dims != 0 || x->Is(Op::kGetDimensionSize) || x->Is(Op::kSetDimensionSize) || x->Is(Op::kDynamicReshape)) {
        Unsupported(x->location, "{} with dynamic dimensions is not supported", Name(x->op));
      }
    }
  }
  return false;
}

}  // namespace hlorun
