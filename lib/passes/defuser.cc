#include "ir/rewrite.h"
#include "passes/passes.h"

namespace hlorun {

bool UndoFusion(Module& module) {
  return Rewrite(module, [](Builder& b, Instruction& x) {
    return x.Is(Op::kFusion) ? b.Inline(*x.called[0], x.operands) : nullptr;
  });
}

}  // namespace hlorun
