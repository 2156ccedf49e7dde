// A reduction of many elements into few has too little parallel work, and a long running sum loses
// precision. It becomes a reduction of blocks, and then of their results. The blocks depend on the
// shape alone, so the bits do not depend on the machine's thread count.
#include "ir/patterns.h"
#include "ir/rewrite.h"
#include "passes/passes.h"

namespace hlorun {
namespace {

// The divisor of `size` nearest to `wanted` within a factor of two, or else `wanted`.
int64_t BlockSize(int64_t size, int64_t wanted) {
  for (int64_t distance = 0; distance <= wanted / 2; ++distance) {
    if (size % (wanted - distance) == 0) return wanted - distance;
    if (size % (wanted + distance) == 0) return wanted + distance;
  }
  return wanted;
}

Instruction* Split(Builder& b, Instruction& x, int64_t block_terms) {
  if (!x.Is(Op::kReduce) || x.shape.size() == 0 || x.MixesPrecision()) return nullptr;
  const std::optional<Op> op = CombinerOp(*x.called[0]);
  Instruction* array = x.operand(0);
  if (!op || array->shape.size() / x.shape.size() < 4 * block_terms) return nullptr;
  const Type type = op == Op::kAdd ? WorkingType(x.type()) : x.type();
  const std::optional<Scalar> identity = IdentityOf(*op, type);
  if (!identity) return nullptr;

  // A block is the innermost reduced dimensions, and part of the next one, `d`.
  Dims outer = x.dimensions(), inner;
  std::ranges::sort(outer);
  int64_t terms = 1;
  while (terms * array->dims()[outer.back()] <= block_terms) {
    terms *= array->dims()[outer.back()];
    inner.push_back(outer.back() + 1);
    outer.pop_back();
  }
  const int64_t d = outer.back(), size = array->dims()[d];
  const int64_t block = BlockSize(size, block_terms / terms);
  inner.push_back(d + 1);

  Instruction* neutral = b.Splat(Shape(type), *identity);
  array = b.Pad(b.Convert(array, type), neutral, d, {.high = RoundUp(size, block) - size});
  Dims blocked = array->dims();
  blocked[d] = block;
  blocked.insert(blocked.begin() + d, CeilDiv(size, block));
  Computation* combiner = b.Combiner(*op, type);
  Instruction* partial = b.Reduce(b.Reshape(array, blocked), neutral, inner, combiner);
  return b.Convert(b.Reduce(partial, b.Convert(x.operand(1), type), outer, combiner), x.type());
}

}  // namespace

bool SplitReductions(Module& module, const PassContext& context) {
  return Rewrite(module, [&](Builder& b, Instruction& x) {
    return Split(b, x, context.target.reduction_block_terms);
  });
}

}  // namespace hlorun
