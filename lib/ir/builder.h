#pragma once

#include <absl/types/span.h>

#include <complex>
#include <functional>
#include <string>

#include "ir/module.h"

namespace hlorun {

// Appends instructions to a computation, inferring their shapes. They take their name, place and
// metadata from `origin`, so that messages and profiles still point at what the user wrote.
// Steps that would do nothing, such as a reshape to the same dimensions, are left out.
class Builder {
 public:
  using Value = Instruction*;

  Builder(Computation& computation, const Instruction& origin)
      : computation_(computation), origin_(origin) {}

  Module& module() const { return computation_.module(); }

  // `declared` need only hold what InferShape takes from it.
  Value Make(Op op, Operands operands, Attributes attributes = NoAttrs(), Shape declared = {},
             absl::Span<Computation* const> called = {});
  // A copy of `original` that reads `operands`. Its shape is `shape`, unchecked.
  Value Clone(const Instruction& original, Operands operands, Shape shape);
  Value Clone(const Instruction& original, Operands operands) {
    return Clone(original, std::move(operands), original.shape);
  }
  // Copies `callee` here with `arguments` for its parameters, and returns its root. Its own
  // instructions of the op `nested` are inlined in turn.
  Value Inline(const Computation& callee, const Operands& arguments, std::optional<Op> nested = {});
  // A new computation whose root is what `body` returns.
  Computation* Subcomputation(std::string name, const std::vector<Shape>& parameters,
                              const std::function<Value(Builder&, const Operands&)>& body);
  // (a, b) -> op(a, b), on scalars.
  Computation* Combiner(Op op, Type type);
  // Makes `user` read `operand` at position `i`. A bitcast depends on its operand's layout, so it
  // gets a copy if that would change.
  void Connect(Instruction& user, int64_t i, Value operand);

  Value Parameter(int64_t number, const Shape& shape);
  Value Constant(Literal value);
  Value Splat(const Shape& shape, Scalar value);
  Value Splat(const Shape& shape, std::complex<double> value) {
    return Splat(shape, MakeScalar(shape.type, value));
  }
  // `value` in every element of x's shape.
  Value Like(Value x, double value) { return Splat(x->shape, value); }
  // Of any shape, tuples and tokens included.
  Value Zeros(const Shape& shape);
  Value Iota(const Shape& shape, int64_t dimension);
  Value Tuple(Operands elements) { return Make(Op::kTuple, std::move(elements)); }
  Value TupleUnlessSingle(Operands elements);
  Value Element(Value tuple, int64_t index);
  // The elements of a tuple, or else x itself.
  Operands Elements(Value x);
  // Everything in it that is not a tuple, in order, and the way back.
  Operands Leaves(Value x);
  Value FromLeaves(const Shape& shape, std::span<const Value> leaves);

  Value Unary(Op op, Value x) { return Make(op, {x}); }
  // In these, a scalar operand is broadcast to the other's dimensions.
  Value Binary(Op op, Value x, Value y);
  Value Add(Value x, Value y) { return Binary(Op::kAdd, x, y); }
  Value Subtract(Value x, Value y) { return Binary(Op::kSubtract, x, y); }
  Value Multiply(Value x, Value y) { return Binary(Op::kMultiply, x, y); }
  Value Divide(Value x, Value y) { return Binary(Op::kDivide, x, y); }
  Value Compare(Direction direction, Value x, Value y, Ordering ordering = Ordering::kOfType);
  Value Select(Value condition, Value if_true, Value if_false);
  // A real number is its own.
  Value Conjugate(Value z);
  Value Convert(Value x, Type type);
  Value BitcastConvert(Value x, Type type);

  Value Broadcast(Value x, const Dims& dims, const Dims& dimensions = {});
  Value Reshape(Value x, const Dims& dims);
  Value Transpose(Value x, const Dims& permutation);
  Value Reverse(Value x, const Dims& dimensions);
  // The range [start, limit) of one dimension.
  Value Slice(Value x, int64_t dimension, int64_t start, int64_t limit, int64_t stride = 1);
  Value Pad(Value x, Value fill, int64_t dimension, PadDim padding);
  Value Concatenate(Operands pieces, int64_t dimension);
  // These move along one dimension, from the scalar `start`.
  Value DynamicSlice(Value x, int64_t dimension, Value start, int64_t size);
  Value DynamicUpdateSlice(Value x, Value update, int64_t dimension, Value start);

  Value Reduce(Value x, Value init, const Dims& dimensions, Computation* combiner);
  Value Sum(Value x, const Dims& dimensions);
  Value Dot(Value lhs, Value rhs, DotAttrs attrs, Type type);
  // Runs `step` on the state `trip_count` times. It is given the s32 count of earlier steps.
  Operands CountedLoop(int64_t trip_count, const Operands& initial,
                       const std::function<Operands(Builder&, Value, const Operands&)>& step);

 private:
  Value Spread(Value x, const Dims& dims) { return x->rank() == 0 ? Broadcast(x, dims) : x; }
  Operands StartsAlong(int64_t rank, int64_t dimension, Value start);

  Computation& computation_;
  const Instruction& origin_;
};

}  // namespace hlorun
