// Hints about sharding or placement, which mean nothing on one device.
#include "calls/calls.h"

namespace hlorun::calls {
namespace {

void CheckMarker(const Instruction& x) {
  RequireOperandCount(x, 1, 1);
  RequireOperandShape(x, 0, x.shape);
}

}  // namespace

void AddMarkers(CallRegistry& registry) {
  // Memory that the module promises to write before it reads.
  registry.Add("AllocateBuffer",
               MeaningItsExpansion(
                   {.check = [](const Instruction& x) { RequireOperandCount(x, 0, 0); },
                    .expand = [](Builder& b, const Instruction& x) { return b.Zeros(x.shape); }}));
  for (const char* target : {"Sharding", "xla.sdy.FuncResultSharding", "LayoutConstraint",
                             "annotate_device_placement", "MoveToDevice", "MoveToHost"}) {
    registry.Add(target,
                 {.check = CheckMarker,
                  .evaluate = [](const Instruction&, Values operands) { return operands[0]; },
                  .expand = [](Builder&, const Instruction& x) { return x.operand(0); },
                  .passes_through = true});
  }
}

}  // namespace hlorun::calls
