// Undoes what another compiler decided for its own target, so that a reference runs plain HLO.
#include "ir/rewrite.h"
#include "passes/passes.h"

namespace hlorun {

bool Despecialize(Module& module, const PassContext& context) {
  const auto is_schedule = [](const Annotation& annotation) {
    return annotation.name == "is_scheduled";
  };
  bool changed = std::erase_if(module.annotations, is_schedule) > 0;
  changed |= Rewrite(module, [](Builder&, Instruction& x) {
    return std::exchange(x.control_predecessors, {}).empty() ? nullptr : &x;
  });
  changed |= UndoFusion(module, context);
  return RemoveMixedPrecision(module, context) || changed;
}

}  // namespace hlorun
