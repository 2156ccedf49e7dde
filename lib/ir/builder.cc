#include "ir/builder.h"

#include "ir/verifier.h"

namespace hlorun {

using Value = Builder::Value;

Value Builder::Make(Op op, Operands operands, Attributes attributes, Shape declared,
                    absl::Span<Computation* const> called) {
  auto made = std::make_unique<Instruction>(op, std::move(declared), std::move(operands),
                                            std::move(attributes));
  made->called.assign(called.begin(), called.end());
  made->name = origin_.name;
  made->location = origin_.location;
  if (const std::string_view metadata = origin_.annotation("metadata"); !metadata.empty()) {
    made->annotations.push_back({"metadata", metadata});
  }
  made->shape = InferShape(*made);
  return computation_.Append(std::move(made));
}

Value Builder::Clone(const Instruction& original, Operands operands, Shape shape) {
  auto clone = std::make_unique<Instruction>(original);
  clone->shape = std::move(shape);
  clone->control_predecessors.clear();
  if (clone->Is(Op::kBitcast)) {
    Connect(*clone, 0, operands[0]);
  } else {
    clone->operands = std::move(operands);
  }
  return computation_.Append(std::move(clone));
}

void Builder::Connect(Instruction& user, int64_t i, Value operand) {
  const Shape& before = user.operand(i)->shape;
  if (user.Is(Op::kBitcast) &&
      (before.MajorToMinor() != operand->shape.MajorToMinor() ||
       before.layout_details->tiles != operand->shape.layout_details->tiles)) {
    operand = Make(Op::kCopy, {operand});
    operand->shape = before;
  }
  user.operands[i] = operand;
}

Value Builder::Inline(const Computation& callee, const Operands& arguments,
                      std::optional<Op> nested) {
  std::vector<Value> copies;
  for (const Instruction* instruction : callee.instructions()) {
    if (instruction->Is(Op::kParameter)) {
      copies.push_back(arguments[instruction->parameter_number()]);
      continue;
    }
    Operands operands;
    for (const Instruction* operand : instruction->operands)
      operands.push_back(copies[operand->id]);
    if (instruction->op == nested) {
      copies.push_back(Inline(*instruction->called[0], operands, nested));
      continue;
    }
    Value copy = copies.emplace_back(Clone(*instruction, std::move(operands)));
    for (const Instruction* earlier : instruction->control_predecessors) {
      copy->control_predecessors.push_back(copies[earlier->id]);
    }
  }
  return copies[callee.root->id];
}

Computation* Builder::Subcomputation(std::string name, const std::vector<Shape>& parameters,
                                     const std::function<Value(Builder&, const Operands&)>& body) {
  Computation* computation = computation_.module().AddComputation(std::move(name));
  Builder inner(*computation, origin_);
  Operands values;
  for (const Shape& shape : parameters)
    values.push_back(inner.Parameter(std::ssize(values), shape));
  computation->root = body(inner, values);
  return computation;
}

Computation* Builder::Combiner(Op op, Type type) {
  return Subcomputation(std::string(Name(op)), {Shape(type), Shape(type)},
                        [&](Builder& b, const Operands& pair) { return b.Make(op, pair); });
}

Value Builder::Parameter(int64_t number, const Shape& shape) {
  return Make(Op::kParameter, {}, ParameterAttrs{number}, shape);
}

Value Builder::Constant(Literal value) {
  return Make(Op::kConstant, {}, ConstantAttrs{std::move(value)});
}

Value Builder::Splat(const Shape& shape, Scalar value) {
  return Broadcast(Constant(Literal::Filled(Shape(shape.type), value)), shape.dims);
}

Value Builder::Zeros(const Shape& shape) {
  if (shape.is_token()) return Make(Op::kAfterAll, {});
  if (!shape.is_tuple()) return Splat(shape, Scalar{});
  Operands elements;
  for (const Shape& element : shape.elements) elements.push_back(Zeros(element));
  return Tuple(std::move(elements));
}

Value Builder::Iota(const Shape& shape, int64_t dimension) {
  return Make(Op::kIota, {}, IotaAttrs{dimension}, Shape(shape.type, shape.dims));
}

Value Builder::TupleUnlessSingle(Operands elements) {
  return elements.size() == 1 ? elements[0] : Tuple(std::move(elements));
}

Value Builder::Element(Value tuple, int64_t index) {
  if (tuple->Is(Op::kTuple)) return tuple->operand(index);
  return Make(Op::kGetTupleElement, {tuple}, IndexAttrs{index});
}

Operands Builder::Elements(Value x) {
  if (!x->shape.is_tuple()) return {x};
  Operands elements;
  for (int64_t i = 0; i < std::ssize(x->shape.elements); ++i) elements.push_back(Element(x, i));
  return elements;
}

Operands Builder::Leaves(Value x) {
  if (!x->shape.is_tuple()) return {x};
  Operands leaves;
  for (Value element : Elements(x)) leaves = Join(std::move(leaves), Leaves(element));
  return leaves;
}

Value Builder::FromLeaves(const Shape& shape, std::span<const Value> leaves) {
  if (!shape.is_tuple()) return leaves[0];
  Operands elements;
  for (const Shape& element : shape.elements) {
    elements.push_back(FromLeaves(element, leaves));
    leaves = leaves.subspan(element.LeafCount());
  }
  return Tuple(std::move(elements));
}

Value Builder::Binary(Op op, Value x, Value y) {
  return Make(op, {Spread(x, y->dims()), Spread(y, x->dims())});
}

Value Builder::Compare(Direction direction, Value x, Value y, Ordering ordering) {
  return Make(Op::kCompare, {Spread(x, y->dims()), Spread(y, x->dims())},
              CompareAttrs{direction, ordering});
}

Value Builder::Select(Value condition, Value if_true, Value if_false) {
  const Dims& dims = (if_true->rank() > 0    ? if_true
                      : if_false->rank() > 0 ? if_false
                                             : condition)
                         ->dims();
  return Make(Op::kSelect,
              {Spread(condition, dims), Spread(if_true, dims), Spread(if_false, dims)});
}

Value Builder::Conjugate(Value z) {
  if (!IsComplex(z->type())) return z;
  return Binary(Op::kComplex, Unary(Op::kReal, z), Unary(Op::kNegate, Unary(Op::kImag, z)));
}

Value Builder::Convert(Value x, Type type) {
  return x->type() == type ? x : Make(Op::kConvert, {x}, NoAttrs(), Shape(type));
}

Value Builder::BitcastConvert(Value x, Type type) {
  return x->type() == type ? x : Make(Op::kBitcastConvert, {x}, NoAttrs(), Shape(type));
}

Value Builder::Broadcast(Value x, const Dims& dims, const Dims& dimensions) {
  if (x->dims() == dims && IsIdentity(dimensions)) return x;
  return Make(Op::kBroadcast, {x}, OptionalDimsAttrs{dimensions}, Shape(x->type(), dims));
}

Value Builder::Reshape(Value x, const Dims& dims) {
  return x->dims() == dims ? x : Make(Op::kReshape, {x}, NoAttrs(), Shape(x->type(), dims));
}

Value Builder::Transpose(Value x, const Dims& permutation) {
  return IsIdentity(permutation) ? x : Make(Op::kTranspose, {x}, DimsAttrs{permutation});
}

Value Builder::Reverse(Value x, const Dims& dimensions) {
  return dimensions.empty() ? x : Make(Op::kReverse, {x}, DimsAttrs{dimensions});
}

Value Builder::Slice(Value x, int64_t dimension, int64_t start, int64_t limit, int64_t stride) {
  if (start == 0 && limit == x->dims()[dimension] && stride == 1) return x;
  SliceAttrs attrs;
  for (const int64_t size : x->dims()) attrs.slice.push_back({0, size});
  attrs.slice[dimension] = {start, limit, stride};
  return Make(Op::kSlice, {x}, std::move(attrs));
}

Value Builder::Pad(Value x, Value fill, int64_t dimension, PadDim padding) {
  if (padding == PadDim{}) return x;
  PadAttrs attrs{std::vector<PadDim>(x->rank())};
  attrs.padding[dimension] = padding;
  return Make(Op::kPad, {x, fill}, std::move(attrs));
}

Value Builder::Concatenate(Operands pieces, int64_t dimension) {
  if (pieces.size() == 1) return pieces[0];
  return Make(Op::kConcatenate, std::move(pieces), DimsAttrs{{dimension}});
}

Operands Builder::StartsAlong(int64_t rank, int64_t dimension, Value start) {
  Operands starts(rank, Zeros(start->shape));
  starts[dimension] = start;
  return starts;
}

Value Builder::DynamicSlice(Value x, int64_t dimension, Value start, int64_t size) {
  Dims sizes = x->dims();
  sizes[dimension] = size;
  return Make(Op::kDynamicSlice, Join(Operands{x}, StartsAlong(x->rank(), dimension, start)),
              DynamicSliceAttrs{sizes});
}

Value Builder::DynamicUpdateSlice(Value x, Value update, int64_t dimension, Value start) {
  return Make(Op::kDynamicUpdateSlice,
              Join(Operands{x, update}, StartsAlong(x->rank(), dimension, start)));
}

Value Builder::Reduce(Value x, Value init, const Dims& dimensions, Computation* combiner) {
  return Make(Op::kReduce, {x, init}, DimsAttrs{dimensions}, {}, {combiner});
}

Value Builder::Sum(Value x, const Dims& dimensions) {
  return Reduce(x, Zeros(Shape(x->type())), dimensions, Combiner(Op::kAdd, x->type()));
}

Value Builder::Dot(Value lhs, Value rhs, DotAttrs attrs, Type type) {
  return Make(Op::kDot, {lhs, rhs}, std::move(attrs), Shape(type));
}

Operands Builder::CountedLoop(
    int64_t trip_count, const Operands& initial,
    const std::function<Operands(Builder&, Value, const Operands&)>& step) {
  if (trip_count == 0) return initial;
  Value state = Tuple(Join(initial, Operands{Zeros(Shape(Type::kS32))}));
  Computation* condition =
      Subcomputation("loop_condition", {state->shape}, [&](Builder& b, const Operands& given) {
        Value count = b.Element(given[0], std::ssize(initial));
        return b.Compare(Direction::kLt, count, b.Like(count, static_cast<double>(trip_count)));
      });
  Computation* body =
      Subcomputation("loop_body", {state->shape}, [&](Builder& b, const Operands& given) {
        Operands values = b.Elements(given[0]);
        Value count = values.back();
        values.pop_back();
        values = step(b, count, values);
        values.push_back(b.Add(count, b.Like(count, 1)));
        return b.Tuple(values);
      });
  Operands results = Elements(Make(Op::kWhile, {state}, NoAttrs(), {}, {condition, body}));
  results.pop_back();
  return results;
}

}  // namespace hlorun
