#include "passes/legalize/expanders/expanders.h"
#include "passes/support_check.h"

namespace hlorun::expanders {

// One device does one thing at a time, so an asynchronous op is done when it starts.
Value Synchronous(Builder& b, const Instruction& x) {
  switch (x.op) {
    case Op::kAsyncStart: {
      Value result = b.Inline(*x.called[0], x.operands);
      Operands parts = b.Elements(b.Zeros(x.shape));
      parts[1] = result;
      return b.Tuple(parts);
    }
    case Op::kAsyncUpdate: RequireRunnable(x); return x.operand(0);
    case Op::kAsyncDone: return b.Element(x.operand(0), 1);
    case Op::kCopyStart: return b.Tuple({x.operand(0), x.operand(0), b.Zeros(Shape(Type::kU32))});
    case Op::kCopyDone: return b.Element(x.operand(0), 0);
    default: return nullptr;
  }
}

}  // namespace hlorun::expanders
