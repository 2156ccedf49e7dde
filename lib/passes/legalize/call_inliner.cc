#include "ir/rewrite.h"
#include "passes/passes.h"

namespace hlorun {

bool InlineCalls(Module& module, const PassContext&) { return InlineEvery(Op::kCall, module); }

}  // namespace hlorun
