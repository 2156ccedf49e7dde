#include "ir/rewrite.h"
#include "passes/passes.h"

namespace hlorun {

bool UndoFusion(Module& module) { return InlineEvery(Op::kFusion, module); }

}  // namespace hlorun
