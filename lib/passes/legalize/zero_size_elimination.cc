// Kernels then never meet an empty loop or an array with nothing to load.
#include "ir/rewrite.h"
#include "passes/fuse/kernel_shape.h"
#include "passes/passes.h"

namespace hlorun {
namespace {

bool IsEmpty(const Instruction* x) { return x->shape.is_array() && x->shape.size() == 0; }

Instruction* InitialValues(Builder& b, const Instruction& reduction) {
  Operands results;
  for (const Shape* leaf : reduction.shape.Leaves()) {
    results.push_back(b.Broadcast(
        reduction.operand(reduction.operand_count() / 2 + std::ssize(results)), leaf->dims));
  }
  return b.TupleUnlessSingle(results);
}

Instruction* EmptyValue(Builder& b, const Shape& shape) {
  if (!shape.is_tuple()) return b.Constant(Literal(shape));
  Operands elements;
  for (const Shape& element : shape.elements) elements.push_back(EmptyValue(b, element));
  return b.Tuple(elements);
}

Instruction* Eliminate(Builder& b, Instruction& x) {
  const bool computes = x.Has(kElemental) || LeadsKernel(x.op);
  if (!computes || x.shape.HasUnboundedDims()) return nullptr;
  if (x.shape.Leaves()[0]->size() == 0) return EmptyValue(b, x.shape);
  if (x.Is(Op::kReduceWindow) && Product(WindowSizes(x.attrs<WindowAttrs>().window)) == 0) {
    return InitialValues(b, x);
  }
  if (std::ranges::none_of(x.operands, IsEmpty)) return nullptr;
  switch (x.op) {
    case Op::kReduce:
    case Op::kReduceWindow: return InitialValues(b, x);
    case Op::kDot:
    case Op::kConvolution: return b.Like(&x, 0);
    case Op::kPad: return b.Broadcast(x.operand(1), x.dims());
    case Op::kConcatenate:
      x.operands.erase(std::remove_if(x.operands.begin(), x.operands.end(), IsEmpty),
                       x.operands.end());
      return &x;
    // In these three, what is empty may just be an index vector with no entries.
    case Op::kGather: return IsEmpty(x.operand(0)) ? b.Zeros(x.shape) : nullptr;
    case Op::kDynamicUpdateSlice: return IsEmpty(x.operand(1)) ? x.operand(0) : nullptr;
    case Op::kScatter:
      if (!IsEmpty(x.operands.back())) return nullptr;
      return b.TupleUnlessSingle({x.operands.begin(), x.operands.begin() + x.operand_count() / 2});
    default: return nullptr;
  }
}

}  // namespace

bool EliminateZeroSizedArrays(Module& module, const PassContext&) {
  return Rewrite(module, Eliminate);
}

}  // namespace hlorun
