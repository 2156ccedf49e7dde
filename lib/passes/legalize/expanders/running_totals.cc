// Kernels make running totals of one form: one for each element, from the front of a line, or from
// its back if the combiner has an identity. Other windows that all reach one end become that form.
#include "interpreter/associativity.h"
#include "ir/patterns.h"
#include "passes/fuse/kernel_shape.h"
#include "passes/legalize/expanders/expanders.h"

namespace hlorun::expanders {
namespace {

Operands ReduceWindow(Builder& b, const Operands& arrays, const Operands& inits, int64_t d,
                      WindowDim dim, Computation* combiner) {
  WindowAttrs attrs{Window(arrays[0]->rank())};
  attrs.window[d] = dim;
  return b.Elements(b.Make(Op::kReduceWindow, Join(arrays, inits), attrs, {}, {combiner}));
}

// Each total is combine(init, combine(first term, total of the rest)). The terms keep their order,
// and a flag tells when there is no rest yet.
Operands FromTheBack(Builder& b, const Operands& arrays, const Operands& inits, int64_t d,
                     Computation* combiner) {
  const int64_t count = std::ssize(arrays), length = arrays[0]->dims()[d];
  std::vector<Shape> state;
  Operands reversed;
  for (Value array : arrays) {
    state.emplace_back(array->type());
    reversed.push_back(b.Reverse(array, {d}));
  }
  state.emplace_back(Type::kPred);
  reversed.push_back(b.Splat(Shape(Type::kPred, arrays[0]->dims()), Scalar{1}));
  Computation* prepend =
      b.Subcomputation("prepend", Join(state, state), [&](Builder& inner, const Operands& given) {
        const Operands rest = Pick(given, Sequence(count)),
                       first = Pick(given, Sequence(count, count + 1));
        Operands next = inner.Elements(inner.Inline(*combiner, Join(first, rest)));
        for (int64_t i = 0; i < count; ++i) next[i] = inner.Select(given[count], next[i], first[i]);
        next.push_back(given.back());
        return inner.Tuple(next);
      });
  Operands totals = ReduceWindow(b, reversed, Join(inits, Operands{b.Zeros(state.back())}), d,
                                 {.size = length, .pad_low = length - 1}, prepend);
  totals.pop_back();
  for (Value& total : totals) total = b.Reverse(total, {d});
  return ReduceWindow(b, totals, inits, d, {}, combiner);
}

// Elements `first`, `first + stride` and so on of `totals`. Past the end where the totals start
// they are `init`, and past the other they stay as they are.
Value Sampled(Builder& b, Value totals, Value init, int64_t d, int64_t first, int64_t stride,
              int64_t count, bool from_back) {
  const int64_t length = totals->dims()[d], span = (count - 1) * stride + 1;
  const int64_t beyond = from_back ? -first : first + span - length;
  if (beyond > 0) {
    Dims dims = totals->dims();
    dims[d] = beyond;
    const Dims others = OtherDims(totals->rank(), {d});
    const int64_t end = from_back ? 0 : length - 1;
    Value whole =
        b.Broadcast(b.Reshape(b.Slice(totals, d, end, end + 1), Pick(dims, others)), dims, others);
    totals = b.Concatenate(from_back ? Operands{whole, totals} : Operands{totals, whole}, d);
    if (from_back) first = 0;
  }
  Value padded = b.Pad(totals, init, d, {.low = -first, .high = first + span - totals->dims()[d]});
  return b.Slice(padded, d, 0, span, stride);
}

}  // namespace

Value RunningTotals(Builder& b, const Instruction& x) {
  const Window& window = x.attrs<WindowAttrs>().window;
  const std::optional<int64_t> lone = LoneDimension(window);
  if (!lone || x.MixesPrecision()) return nullptr;
  const int64_t d = *lone;
  const WindowDim& dim = window[d];
  const int64_t length = x.operand(0)->dims()[d], count = x.shape.Leaves()[0]->dims[d];
  if (dim.base_dilation != 1 || dim.window_dilation != 1 || length <= kLongestOrderedLine ||
      count < 2)
    return nullptr;
  Computation* combiner = x.called[0];
  const bool from_back = (count - 1) * dim.stride > dim.pad_low;
  if (from_back && (dim.size - dim.pad_low < length || !SeemsAssociative(*combiner)))
    return nullptr;

  const std::optional<Op> op = CombinerOp(*combiner);
  const bool has_kernel = !from_back || (op && IdentityOf(*op, x.type()));
  WindowDim plain{.size = length};
  (from_back ? plain.pad_high : plain.pad_low) = length - 1;
  if (has_kernel && dim == plain) return nullptr;

  const int64_t half = x.operand_count() / 2;
  const Operands arrays = Pick(x.operands, Sequence(half)),
                 inits = Pick(x.operands, Sequence(half, half));
  Operands totals = has_kernel ? ReduceWindow(b, arrays, inits, d, plain, combiner)
                               : FromTheBack(b, arrays, inits, d, combiner);
  const int64_t first = (from_back ? 0 : dim.size - 1) - dim.pad_low;
  for (int64_t i = 0; i < half; ++i)
    totals[i] = Sampled(b, totals[i], inits[i], d, first, dim.stride, count, from_back);
  return b.TupleUnlessSingle(totals);
}

}  // namespace hlorun::expanders
