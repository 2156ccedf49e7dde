// Kernels hold a combiner or comparator as one expression. Branches in it become selects. One that
// still is no expression, since it loops or calls out, is applied by loops in HLO instead.
#include "ir/rewrite.h"
#include "passes/fuse/kernel_shape.h"
#include "passes/legalize/expanders/expanders.h"

namespace hlorun::expanders {
namespace {

bool IsExpression(const Computation& computation, bool may_branch) {
  return std::ranges::all_of(computation.instructions(), [&](const Instruction* x) {
    if (x->Is(Op::kFusion) || (may_branch && (x->Is(Op::kConditional) || x->Is(Op::kCall)))) {
      return std::ranges::all_of(x->called,
                                 [&](auto* callee) { return IsExpression(*callee, may_branch); }) &&
             (may_branch || x->shape.is_scalar() || x == computation.root);
    }
    if (x->Is(Op::kTuple) || x->Is(Op::kGetTupleElement))
      return may_branch || (x->Is(Op::kTuple) && x == computation.root);
    return x->Is(Op::kParameter) ||
           (x->IsLiteral() && x->shape.is_array() && x->literal().IsSplat()) ||
           (x->Is(Op::kConcatenate) && IsHeroOp(*x)) ||
           (IsElementalOp(*x) && std::ranges::all_of(x->called, [](auto* callee) {
              return IsExpression(*callee, false);
            }));
  });
}

// No op can fail, so it is harmless to compute every branch.
Value InlineWithSelects(Builder& b, const Computation& computation, const Operands& arguments) {
  Operands copies;
  for (const Instruction* x : computation.instructions()) {
    Operands operands;
    for (const Instruction* operand : x->operands) operands.push_back(copies[operand->id]);
    const auto branch = [&](int64_t i) {
      return b.Leaves(InlineWithSelects(b, *x->called[i], {operands[i + 1]}));
    };
    if (x->Is(Op::kConditional)) {
      Operands chosen = branch(std::ssize(x->called) - 1);
      for (int64_t i = 0; i + 1 < std::ssize(x->called); ++i) {
        Value is_taken = operands[0]->type() == Type::kPred
                             ? operands[0]
                             : b.Compare(Direction::kEq, operands[0],
                                         b.Like(operands[0], static_cast<double>(i)));
        std::ranges::transform(branch(i), chosen, chosen.begin(), [&](Value own, Value other) {
          return b.Select(is_taken, own, other);
        });
      }
      copies.push_back(b.FromLeaves(x->shape, chosen));
    } else {
      copies.push_back(x->Is(Op::kParameter)         ? arguments[x->parameter_number()]
                       : x->Is(Op::kGetTupleElement) ? b.Element(operands[0], x->tuple_index())
                       : x->Is(Op::kCall) || x->Is(Op::kFusion)
                           ? InlineWithSelects(b, *x->called[0], operands)
                           : b.Clone(*x, operands));
    }
  }
  return copies[computation.root->id];
}

Operands Each(const Operands& arrays, absl::FunctionRef<Value(Value)> of) {
  Operands results;
  for (Value array : arrays) results.push_back(of(array));
  return results;
}

Operands Range(const Operands& values, int64_t first, int64_t count) {
  return Pick(values, Sequence(count, first));
}

// The arrays have one shape. Where `is_active` is false the computation, which might never end, is
// not run, and the results are its first arguments.
Operands Applied(Builder& outer, Computation* computation, const Operands& arrays,
                 Value is_active = nullptr) {
  const Dims& dims = arrays[0]->dims();
  const int64_t size = Product(dims), count = std::ssize(arrays),
                results = computation->root->shape.LeafCount();
  const auto flat = [&](Value array) { return outer.Reshape(array, {size}); };
  Operands state = Each(arrays, flat);
  for (const Shape* leaf : computation->root->shape.Leaves())
    state.push_back(outer.Zeros(Shape(leaf->type, {size})));
  if (is_active != nullptr) state.push_back(flat(is_active));
  state = outer.CountedLoop(size, state, [&](Builder& b, Value i, Operands now) {
    const auto element = [&](Value array) { return b.Reshape(b.DynamicSlice(array, 0, i, 1), {}); };
    const Operands arguments = Each(Range(now, 0, count), element);
    Value result = nullptr;
    if (is_active == nullptr) {
      result = b.Inline(*computation, arguments);
    } else {
      Value all = b.Tuple(arguments);
      Computation* run = b.Subcomputation(
          "combine", {all->shape},
          [&](Builder& c, const Operands& p) { return c.Inline(*computation, c.Elements(p[0])); });
      Computation* keep =
          b.Subcomputation("keep", {all->shape}, [&](Builder& c, const Operands& p) {
            return c.FromLeaves(computation->root->shape, c.Elements(p[0]));
          });
      result = b.Make(Op::kConditional, {element(now.back()), all, all},
                      DefaultAttributes(Op::kConditional), {}, {run, keep});
    }
    for (int64_t k = count; Value leaf : b.Leaves(result)) {
      now[k] = b.DynamicUpdateSlice(now[k], b.Reshape(leaf, {1}), 0, i);
      ++k;
    }
    return now;
  });
  return Each(Range(state, count, results),
              [&](Value array) { return outer.Reshape(array, dims); });
}

// Combines `terms(i)` into the initial values of `x`, for each i below `count`. `terms` gives an
// array for each result, and then perhaps a mask of the elements that count.
Value Folded(Builder& outer, const Instruction& x, int64_t count, const Operands& sources,
             const std::function<Operands(Builder&, Value i, const Operands& sources)>& terms) {
  const int64_t arrays = x.operand_count() / 2;
  const Operands initial = Each(Range(x.operands, arrays, arrays), [&](Value init) {
    return outer.Broadcast(init, x.shape.Leaves()[0]->dims);
  });
  const Operands final = outer.CountedLoop(
      count, Join(initial, sources), [&](Builder& b, Value i, const Operands& state) {
        const Operands kept = Range(state, arrays, std::ssize(sources)), next = terms(b, i, kept);
        return Join(Applied(b, x.called[0], Join(Range(state, 0, arrays), Range(next, 0, arrays)),
                            std::ssize(next) > arrays ? next.back() : nullptr),
                    kept);
      });
  return outer.FromLeaves(x.shape, final);
}

Value ReduceByLoops(Builder& outer, const Instruction& x) {
  const Dims& dims = x.operand(0)->dims();
  const Dims kept = OtherDims(std::ssize(dims), x.dimensions()),
             reduced = OtherDims(std::ssize(dims), kept), sizes = Pick(dims, kept);
  const int64_t count = Product(Pick(dims, reduced));
  const Operands rows = Each(Range(x.operands, 0, x.operand_count() / 2), [&](Value array) {
    return outer.Reshape(outer.Transpose(array, Join(reduced, kept)), Join(Dims{count}, sizes));
  });
  return Folded(outer, x, count, rows, [&](Builder& b, Value i, const Operands& sources) {
    return Each(sources,
                [&](Value array) { return b.Reshape(b.DynamicSlice(array, 0, i, 1), sizes); });
  });
}

Value ReduceWindowByLoops(Builder& outer, const Instruction& x) {
  const Window& window = x.attrs<WindowAttrs>().window;
  PadAttrs padding;
  for (const WindowDim& dim : window)
    padding.padding.push_back({dim.pad_low, dim.pad_high, dim.base_dilation - 1});
  const Operands padded =
      Each(Join(Range(x.operands, 0, x.operand_count() / 2),
                Operands{outer.Splat(Shape(Type::kPred, x.operand(0)->dims()), 1.0)}),
           [&](Value array) {
             return outer.Make(Op::kPad, {array, outer.Zeros(Shape(array->type()))}, padding);
           });
  const Dims taps = WindowSizes(window), strides = RowMajorStrides(taps),
             &sizes = x.shape.Leaves()[0]->dims;
  return Folded(outer, x, Product(taps), padded, [&](Builder& b, Value i, const Operands& sources) {
    const auto number = [&](int64_t value) { return b.Like(i, static_cast<double>(value)); };
    return Each(sources, [&](Value array) {
      for (int64_t d = 0; d < array->rank(); ++d) {
        Value tap = b.Binary(Op::kRemainder, b.Divide(i, number(strides[d])), number(taps[d]));
        const int64_t span = (sizes[d] - 1) * window[d].stride + 1;
        array = b.Slice(
            b.DynamicSlice(array, d, b.Multiply(tap, number(window[d].window_dilation)), span), d,
            0, span, window[d].stride);
      }
      return array;
    });
  });
}

// Each element counts those that go before it, which takes quadratic time.
Value SortByLoops(Builder& outer, const Instruction& x) {
  const int64_t d = x.attrs<SortAttrs>().dimensions[0], arrays = x.operand_count();
  const Shape places(Type::kS32, x.operand(0)->dims());
  Value ranks =
      outer
          .CountedLoop(
              places.dims[d], Join(x.operands, Operands{outer.Zeros(places)}),
              [&](Builder& b, Value j, Operands state) {
                const Dims others = OtherDims(places.rank(), {d});
                Operands forth, back;
                for (Value own : Range(state, 0, arrays)) {
                  Value other = b.Broadcast(
                      b.Reshape(b.DynamicSlice(own, d, j, 1), Pick(places.dims, others)),
                      places.dims, others);
                  forth = Join(forth, Operands{other, own});
                  back = Join(back, Operands{own, other});
                }
                Value precedes = Applied(b, x.called[0], forth)[0];
                Value is_tie =
                    b.Compare(Direction::kEq, precedes, Applied(b, x.called[0], back)[0]);
                state.back() = b.Add(
                    state.back(),
                    b.Convert(
                        b.Select(is_tie, b.Compare(Direction::kLt, j, b.Iota(places, d)), precedes),
                        Type::kS32));
                return state;
              })
          .back();
  std::vector<Shape> compared(2, Shape(Type::kS32));
  for (Value array : x.operands) compared.resize(compared.size() + 2, Shape(array->type()));
  Computation* by_rank = outer.Subcomputation(
      "by_rank", compared,
      [](Builder& b, const Operands& p) { return b.Compare(Direction::kLt, p[0], p[1]); });
  Value sorted = outer.Make(Op::kSort, Join(Operands{ranks}, x.operands),
                            SortAttrs{{d}, /*is_stable=*/true}, {}, {by_rank});
  return outer.FromLeaves(x.shape, Range(outer.Elements(sorted), 1, arrays));
}

// One update at a time: a plain scatter of a mask shows which element it goes to, if any.
Value ScatterByLoops(Builder& outer, const Instruction& x) {
  const int64_t arrays = x.operand_count() / 2;
  const Dims &sizes = x.operand(0)->dims(), &updates = x.operands.back()->dims();
  const int64_t count = Product(updates);
  const Operands final =
      outer.CountedLoop(count, x.operands, [&](Builder& b, Value i, Operands state) {
        Value is_next =
            b.Compare(Direction::kEq, b.Reshape(b.Iota(Shape(Type::kS32, {count}), 0), updates), i);
        Value is_hit =
            b.Make(Op::kScatter, {b.Zeros(Shape(Type::kPred, sizes)), state[arrays], is_next},
                   x.attributes, {}, {b.Combiner(Op::kOr, Type::kPred)});
        const Operands terms = Each(Range(state, arrays + 1, arrays), [&](Value all) {
          return b.Broadcast(b.Reshape(b.DynamicSlice(b.Reshape(all, {count}), 0, i, 1), {}),
                             sizes);
        });
        Place(state, Sequence(arrays),
              Applied(b, x.called[0], Join(Range(state, 0, arrays), terms), is_hit));
        return state;
      });
  return outer.FromLeaves(x.shape, final);
}

}  // namespace

Value WithPlainCombiner(Builder& b, const Instruction& x) {
  const Computation& combiner = *x.called[0];
  if (IsExpression(combiner, false) || x.shape.Leaves()[0]->size() == 0) return nullptr;
  if (IsExpression(combiner, true)) {
    std::vector<Shape> parameters;
    for (const Instruction* parameter : combiner.parameters())
      parameters.push_back(parameter->shape);
    Computation* flat =
        b.Subcomputation(combiner.name, parameters, [&](Builder& inner, const Operands& p) {
          Value result = InlineWithSelects(inner, combiner, p);
          return inner.FromLeaves(result->shape, inner.Leaves(result));
        });
    RemoveDeadInstructions(*flat);
    Instruction pattern(x);
    pattern.called = {flat};
    if (IsExpression(*flat, false)) return b.Clone(pattern, x.operands);
  }
  switch (x.op) {
    case Op::kMap: return Applied(b, x.called[0], x.operands)[0];
    case Op::kReduce: return ReduceByLoops(b, x);
    case Op::kReduceWindow: return ReduceWindowByLoops(b, x);
    case Op::kSort: return SortByLoops(b, x);
    default: return ScatterByLoops(b, x);
  }
}

}  // namespace hlorun::expanders
