// The topk op under a comparator of the caller's own.
#include "calls/calls.h"
#include "interpreter/ops.h"
#include "passes/legalize/expanders/expanders.h"

namespace hlorun::calls {
namespace {

void CheckTopK(const Instruction& x) {
  RequireOperandCount(x, 1, 1);
  Require(MainResult(x).rank() > 0, x, "to TopK cannot give {}", x.shape);
  Instruction top(Op::kTopK, x.shape, x.operands, TopKAttrs{MainResult(x).dims.back()});
  top.location = x.location;
  Require(Compatible(InferTopK(top), x.shape), x, "gives {}, but is declared as {}", InferTopK(top),
          x.shape);
  if (x.called.empty()) return;
  // The comparator takes two values, and perhaps their two indices.
  std::vector<Shape> parameters(2, Shape(x.operand(0)->type()));
  if (x.called[0]->parameters().size() == 4) parameters.resize(4, Shape(Type::kS32));
  RequireSignature(x, *x.called[0], parameters, Shape(Type::kPred));
}

Literal EvaluateTopK(const Instruction& x, Values operands) {
  return interpreter::TopK(x, operands[0]);
}

}  // namespace

void AddTopK(CallRegistry& registry) {
  registry.Add("TopK",
               {.check = CheckTopK, .evaluate = EvaluateTopK, .expand = expanders::TopKBySorting});
}

}  // namespace hlorun::calls
