#include "ir/rewrite.h"
#include "passes/passes.h"

namespace hlorun {

bool UndoFusion(Module& module, const PassContext&) { return InlineEvery(Op::kFusion, module); }

}  // namespace hlorun
