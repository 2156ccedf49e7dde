#include "ir/rewrite.h"
#include "passes/passes.h"

namespace hlorun {
namespace {

// The t of tuple(t[0], t[1], ...), or null.
Instruction* ReassembledTuple(const Instruction& tuple) {
  Instruction* source = nullptr;
  for (int64_t i = 0; i < tuple.operand_count(); ++i) {
    const Instruction& element = *tuple.operand(i);
    if (!element.Is(Op::kGetTupleElement) || element.tuple_index() != i) return nullptr;
    if (i > 0 && element.operand(0) != source) return nullptr;
    source = element.operand(0);
  }
  return source != nullptr && source->shape.elements.size() == tuple.operands.size() ? source
                                                                                     : nullptr;
}

}  // namespace

bool SimplifyTuples(Module& module, const PassContext&) {
  return Rewrite(module, [](Builder&, Instruction& x) -> Instruction* {
    if (x.Is(Op::kTuple)) return ReassembledTuple(x);
    if (!x.Is(Op::kGetTupleElement) || !x.operand(0)->Is(Op::kTuple)) return nullptr;
    return x.operand(0)->operand(x.tuple_index());
  });
}

}  // namespace hlorun
