#include <cmath>

#include "passes/legalize/expanders/expanders.h"

namespace hlorun::expanders {
namespace {

// Folds the leading dimensions into one batch dimension.
Value AsBatch(Builder& b, Value matrices, bool transposed) {
  const Dims& dims = matrices->dims();
  const Dims leading(dims.begin(), dims.end() - 2);
  Value batch = b.Reshape(b.Convert(matrices, WorkingType(matrices->type())),
                          {Product(leading), dims[dims.size() - 2], dims.back()});
  return transposed ? b.Transpose(batch, {0, 2, 1}) : batch;
}

Value FromBatch(Builder& b, Value batch, bool transposed, const Shape& shape) {
  return b.Convert(b.Reshape(transposed ? b.Transpose(batch, {0, 2, 1}) : batch, shape.dims),
                   shape.type);
}

Value IndexAlong(Builder& b, Value like, int64_t d) {
  return b.Iota(Shape(Type::kS32, like->dims()), d);
}

// One value for each matrix of the batch, in every element of `like`.
Value PerMatrix(Builder& b, Value values, Value like) {
  return b.Broadcast(b.Reshape(values, {like->dims()[0]}), like->dims(), {0});
}

}  // namespace

// Column j of L is what the earlier columns leave of column j of A, over the root of its diagonal.
Value Cholesky(Builder& outer, const Instruction& x) {
  if (x.shape.size() == 0) return outer.Zeros(x.shape);
  const bool upper = !x.attrs<CholeskyAttrs>().lower;
  Value a = AsBatch(outer, x.operand(0), upper);
  const Type type = a->type();
  const Operands initial = {a, outer.Zeros(a->shape),
                            outer.Splat(Shape(Type::kPred, {a->dims()[0], 1, 1}), 1.0)};
  const Operands final =
      outer.CountedLoop(a->dims()[1], initial, [&](Builder& b, Value j, const Operands& state) {
        Value l = state[1];
        Value known = b.Dot(l, b.Conjugate(b.DynamicSlice(l, 1, j, 1)),
                            {{0}, {2}, {0}, {2}, PrecisionConfig::Highest()}, type);
        Value rest = b.Subtract(b.DynamicSlice(state[0], 2, j, 1), known);
        Value pivot = b.Unary(Op::kReal, b.DynamicSlice(rest, 1, j, 1));
        Value root = PerMatrix(b, b.Convert(b.Unary(Op::kSqrt, pivot), type), rest);
        Value row = IndexAlong(b, rest, 1);
        Value column = b.Select(b.Compare(Direction::kGt, row, j), b.Divide(rest, root),
                                b.Select(b.Compare(Direction::kEq, row, j), root, b.Like(rest, 0)));
        return Operands{
            state[0], b.DynamicUpdateSlice(l, column, 2, j),
            b.Binary(Op::kAnd, state[2], b.Compare(Direction::kGt, pivot, b.Like(pivot, 0)))};
      });
  Value l = outer.Select(PerMatrix(outer, final[2], a), final[1], outer.Like(a, NAN));
  return FromBatch(outer, l, upper, x.shape);
}

// Transposes and reversals bring every case to L X = B, which is solved a row at a time.
Value TriangularSolve(Builder& outer, const Instruction& x) {
  if (x.shape.size() == 0) return outer.Zeros(x.shape);
  const TriangularSolveAttrs& attrs = x.attrs<TriangularSolveAttrs>();
  const bool transposes_a = (attrs.transpose_a != MatrixTranspose::kNone) == attrs.left_side;
  const bool is_upper = attrs.lower == transposes_a;
  Value a =
      outer.Reverse(AsBatch(outer, x.operand(0), transposes_a), is_upper ? Dims{1, 2} : Dims{});
  if (attrs.transpose_a == MatrixTranspose::kAdjoint) a = outer.Conjugate(a);
  const Dims flipped_rows = is_upper ? Dims{1} : Dims{};
  Value rhs = outer.Reverse(AsBatch(outer, x.operand(1), !attrs.left_side), flipped_rows);

  const Operands final = outer.CountedLoop(
      a->dims()[1], {a, rhs, outer.Zeros(rhs->shape)},
      [&](Builder& b, Value i, const Operands& state) {
        Value row = b.DynamicSlice(state[0], 1, i, 1);
        Value below_diagonal =
            b.Select(b.Compare(Direction::kLt, IndexAlong(b, row, 2), i), row, b.Like(row, 0));
        Value solved =
            b.Subtract(b.DynamicSlice(state[1], 1, i, 1),
                       b.Dot(below_diagonal, state[2],
                             {{0}, {2}, {0}, {1}, PrecisionConfig::Highest()}, a->type()));
        if (!attrs.unit_diagonal)
          solved = b.Divide(solved, PerMatrix(b, b.DynamicSlice(row, 2, i, 1), solved));
        return Operands{state[0], state[1], b.DynamicUpdateSlice(state[2], solved, 1, i)};
      });
  return FromBatch(outer, outer.Reverse(final[2], flipped_rows), !attrs.left_side, x.shape);
}

// The reflectors are applied to the identity, from the last to the first. Arrays are [batch,
// column, row].
Value HouseholderProduct(Builder& outer, const Instruction& x) {
  Value reflectors = x.operand(0), taus = x.operand(1);
  const int64_t count = taus->dims()[1];
  Value identity = outer.Convert(outer.Compare(Direction::kEq, IndexAlong(outer, reflectors, 1),
                                               IndexAlong(outer, reflectors, 2)),
                                 reflectors->type());
  const Operands final = outer.CountedLoop(
      count, {reflectors, taus, identity}, [&](Builder& b, Value done, const Operands& state) {
        Value j = b.Subtract(b.Like(done, static_cast<double>(count - 1)), done), q = state[2];
        Value stored = b.DynamicSlice(state[0], 1, j, 1), row = IndexAlong(b, stored, 2);
        Value v = b.Select(b.Compare(Direction::kGt, row, j), stored,
                           b.Convert(b.Compare(Direction::kEq, row, j), q->type()));
        v = b.Broadcast(b.Reshape(v, Pick(q->dims(), {0, 2})), q->dims(), {0, 2});
        Value along = b.Sum(b.Multiply(b.Conjugate(v), q), {2});
        along = b.Multiply(along, PerMatrix(b, b.DynamicSlice(state[1], 1, j, 1), along));
        return Operands{state[0], state[1],
                        b.Subtract(q, b.Multiply(v, b.Broadcast(along, q->dims(), {0, 1})))};
      });
  return outer.Tuple({final[2]});
}

Value ScaledDot(Builder& b, const Instruction& x) {
  const auto scaled = [&](Value array, Value scales) {
    array = b.Convert(array, x.type() == Type::kF64 ? Type::kF64 : Type::kF32);
    if (scales->rank() == 0) return array;
    Dims blocked, of_scales;
    for (int64_t d = 0; d < array->rank(); ++d) {
      blocked.insert(blocked.end(), {scales->dims()[d], array->dims()[d] / scales->dims()[d]});
      of_scales.push_back(2 * d);
    }
    return b.Multiply(array,
                      b.Reshape(b.Broadcast(b.Convert(scales, array->type()), blocked, of_scales),
                                array->dims()));
  };
  return b.Dot(scaled(x.operand(0), x.operand(2)), scaled(x.operand(1), x.operand(3)),
               x.attrs<DotAttrs>(), x.type());
}

}  // namespace hlorun::expanders
