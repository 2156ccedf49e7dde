#include "ir/rewrite.h"
#include "passes/passes.h"

namespace hlorun {

bool UpcastIntegralOperands(Module& module, const PassContext&) {
  return Rewrite(module, [](Builder& b, Instruction& x) -> Instruction* {
    if (!(x.Is(Op::kDot) || x.Is(Op::kConvolution)) || !IsInteger(x.type())) return nullptr;
    Instruction* changed = nullptr;
    for (Instruction*& operand : x.operands) {
      if (!IsInteger(operand->type()) || BitWidth(operand->type()) >= BitWidth(x.type())) continue;
      const Shape wide = operand->shape.WithType(x.type());
      operand = b.Convert(operand, x.type());
      operand->shape = wide;
      changed = &x;
    }
    return changed;
  });
}

}  // namespace hlorun
