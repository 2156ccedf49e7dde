// Only real matrices have a fast multiply. With the real and imaginary parts of each operand
// stacked, one real product holds the four that a complex product is made of.
#include "ir/rewrite.h"
#include "passes/passes.h"

namespace hlorun {
namespace {

using Value = Builder::Value;

// With less along any side, stacking the parts and joining them costs more than it saves.
constexpr int64_t kShortestSide = 8;

// Along a new first dimension.
Value StackedParts(Builder& b, Value z) {
  const auto part = [&](Op op) { return b.Reshape(b.Unary(op, z), Join(Dims{1}, z->dims())); };
  return b.Concatenate({part(Op::kReal), part(Op::kImag)}, 0);
}

Value Split(Builder& b, Instruction& x) {
  if (!x.Is(Op::kDot) || !IsComplex(x.type())) return nullptr;
  Value lhs = x.operand(0), rhs = x.operand(1);
  DotAttrs attrs = x.attrs<DotAttrs>();
  const Dims rows = attrs.LhsFree(lhs->rank());
  if (lhs->type() != x.type() || rhs->type() != x.type() ||
      std::min({Product(Pick(lhs->dims(), rows)), Product(Pick(lhs->dims(), attrs.lhs_contracting)),
                Product(Pick(rhs->dims(), attrs.RhsFree(rhs->rank())))}) < kShortestSide) {
    return nullptr;
  }
  for (Dims* dims :
       {&attrs.lhs_batch, &attrs.lhs_contracting, &attrs.rhs_batch, &attrs.rhs_contracting}) {
    for (int64_t& d : *dims) ++d;
  }
  Value all = b.Dot(StackedParts(b, lhs), StackedParts(b, rhs), attrs, PartType(x.type()));
  const int64_t of_lhs = std::ssize(attrs.lhs_batch), of_rhs = of_lhs + 1 + std::ssize(rows);
  const auto product = [&](int64_t i, int64_t j) {
    return b.Reshape(b.Slice(b.Slice(all, of_lhs, i, i + 1), of_rhs, j, j + 1), x.dims());
  };
  return b.Binary(Op::kComplex, b.Subtract(product(0, 0), product(1, 1)),
                  b.Add(product(0, 1), product(1, 0)));
}

}  // namespace

bool SplitComplexDots(Module& module, const PassContext&) { return Rewrite(module, Split); }

}  // namespace hlorun
