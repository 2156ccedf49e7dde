#include "ir/rewrite.h"
#include "passes/passes.h"

namespace hlorun {

bool EliminateDeadCode(Module& module, const PassContext&) {
  bool changed = false;
  for (Computation* computation : module.Computations())
    changed |= RemoveDeadInstructions(*computation);
  return module.RemoveUncalledComputations() || changed;
}

}  // namespace hlorun
