// Undoes what another compiler decided for its own target, so that a reference runs plain HLO.
#include "ir/rewrite.h"
#include "passes/passes.h"

namespace hlorun {

bool Despecialize(Module& module) {
  const auto is_schedule = [](const Annotation& annotation) {
    return annotation.name == "is_scheduled";
  };
  bool changed = std::erase_if(module.annotations, is_schedule) > 0;
  changed |= Rewrite(module, [](Builder&, Instruction& x) {
    return std::exchange(x.control_predecessors, {}).empty() ? nullptr : &x;
  });
  changed |= UndoFusion(module);
  return RemoveMixedPrecision(module) || changed;
}

}  // namespace hlorun
