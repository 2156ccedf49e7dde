#include "ir/rewrite.h"
#include "passes/passes.h"

namespace hlorun {

bool InlineCalls(Module& module) {
  return Rewrite(module, [](Builder& b, Instruction& x) {
    return x.Is(Op::kCall) ? b.Inline(*x.called[0], x.operands) : nullptr;
  });
}

}  // namespace hlorun
