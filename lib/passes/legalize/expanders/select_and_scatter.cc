// Each window finds the position that it selects, and its source element is then taken there.
#include "ir/patterns.h"
#include "passes/legalize/expanders/expanders.h"

namespace hlorun::expanders {
namespace {

Value PositionsIn(Builder& b, Value array) {
  const int64_t size = array->shape.size();
  return b.Reshape(b.Iota(Shape(size <= INT32_MAX ? Type::kS32 : Type::kS64, {size}), 0),
                   array->dims());
}

// Of each window, or -1 if it is all padding.
Value SelectedPositions(Builder& b, const Instruction& x) {
  Value array = x.operand(0), positions = PositionsIn(b, array);
  const Shape value(array->type()), position(positions->type());
  Computation* choose = b.Subcomputation(
      "select_position", {value, position, value, position},
      [&](Builder& inner, const Operands& p) {
        Value has_one = inner.Compare(Direction::kGe, p[1], inner.Zeros(position));
        Value keep = inner.Binary(Op::kAnd, has_one, inner.Inline(*x.called[0], {p[0], p[2]}));
        return inner.Tuple({inner.Select(keep, p[0], p[2]), inner.Select(keep, p[1], p[3])});
      });
  return b.Element(
      b.Make(Op::kReduceWindow, {array, positions, b.Zeros(value), b.Splat(position, -1.0)},
             x.attrs<WindowAttrs>(), {}, {choose}),
      1);
}

// For each element of `x`, the value of the window that is `back` windows before the last one to
// start at or before it.
Value OfCoveringWindow(Builder& b, const Instruction& x, Value of_windows, const Dims& back) {
  const Window& window = x.attrs<WindowAttrs>().window;
  Dims repeated, kept, merged;
  PadAttrs shift;
  for (int64_t d = 0; d < x.rank(); ++d) {
    const int64_t count = of_windows->dims()[d], stride = window[d].stride,
                  low = back[d] * stride - window[d].pad_low;
    kept.push_back(2 * d);
    repeated.insert(repeated.end(), {count, stride});
    merged.push_back(count * stride);
    shift.padding.push_back({low, x.dims()[d] - count * stride - low});
  }
  return b.Make(Op::kPad,
                {b.Reshape(b.Broadcast(of_windows, repeated, kept), merged),
                 b.Splat(Shape(of_windows->type()), -1.0)},
                shift);
}

Value AsScatter(Builder& b, const Instruction& x) {
  Value source = x.operand(1), selected = SelectedPositions(b, x);
  const ScatterAttrs by_position{
      {.collapsed_dims = {0}, .start_index_map = {0}, .index_vector_dim = source->rank()}};
  Value scattered =
      b.Make(Op::kScatter, {b.Broadcast(x.operand(2), {x.shape.size()}), selected, source},
             by_position, {}, {x.called[1]});
  return b.Reshape(scattered, x.dims());
}

}  // namespace

// Where few windows cover an element, it asks each whether it was selected. That is a map.
Value SelectAndScatter(Builder& b, const Instruction& x) {
  constexpr int64_t kMostWindows = 27;
  const std::optional<Op> op = CombinerOp(*x.called[1]);
  if (!op || x.shape.size() == 0 || x.operand(1)->shape.size() == 0 ||
      x.operand(1)->type() != x.type())
    return AsScatter(b, x);
  Dims covering;
  for (const WindowDim& dim : x.attrs<WindowAttrs>().window) {
    covering.push_back(CeilDiv(dim.dilated_size(), dim.stride));
    if (dim.base_dilation != 1 || dim.stride > x.dims()[covering.size() - 1] ||
        covering.back() > kMostWindows || Product(covering) > kMostWindows)
      return AsScatter(b, x);
  }
  Value selected = SelectedPositions(b, x), positions = PositionsIn(b, x.operand(0));
  Value result = b.Broadcast(x.operand(2), x.dims());
  // The earliest window first, as a scatter has them.
  for (int64_t number = Product(covering); number-- > 0;) {
    Dims back(covering.size());
    for (int64_t d = x.rank() - 1, rest = number; d >= 0; rest /= covering[d--])
      back[d] = rest % covering[d];
    Value is_selected =
        b.Compare(Direction::kEq, OfCoveringWindow(b, x, selected, back), positions);
    result = b.Select(is_selected,
                      b.Binary(*op, result, OfCoveringWindow(b, x, x.operand(1), back)), result);
  }
  return result;
}

}  // namespace hlorun::expanders
