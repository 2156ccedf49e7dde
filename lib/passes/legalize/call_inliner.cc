#include "ir/rewrite.h"
#include "passes/passes.h"

namespace hlorun {

bool InlineCalls(Module& module) { return InlineEvery(Op::kCall, module); }

}  // namespace hlorun
