// What the shape rules share, and the rules of structure and control.
#include "ir/shape_rules/shape_rules.h"

#include "ir/limits.h"

namespace hlorun {
namespace {

std::vector<Shape> OperandShapes(const Instruction& x) {
  std::vector<Shape> shapes;
  for (const Instruction* operand : x.operands) shapes.push_back(operand->shape);
  return shapes;
}

const Shape& TupleElement(const Instruction& x, const Shape& tuple, int64_t index) {
  Require(tuple.is_tuple(), x, "needs a tuple, but has {}", tuple);
  Require(index >= 0 && index < std::ssize(tuple.elements), x,
          "needs element {} of {}, which has {}", index, tuple, tuple.elements.size());
  return tuple.elements[index];
}

}  // namespace

const Shape& ArrayOperand(const Instruction& x, int64_t i) {
  Require(i < x.operand_count(), x, "needs at least {} operands, but has {}", i + 1,
          x.operand_count());
  const Shape& shape = x.operand(i)->shape;
  Require(shape.is_array(), x, "needs an array as operand {}, but has {}", i, shape);
  return shape;
}

const Shape& DeclaredArray(const Instruction& x) {
  Require(x.shape.is_array(), x, "gives an array, but is declared as {}", x.shape);
  return x.shape;
}

void RequireOperandShape(const Instruction& x, int64_t i, const Shape& expected) {
  Require(Compatible(x.operand(i)->shape, expected), x, "needs {} as operand {}, but has {}",
          expected, i, x.operand(i)->shape);
}

void RequireDimsOf(const Instruction& x, std::string_view what, const Dims& dims,
                   const Shape& shape) {
  uint64_t seen = 0;
  for (const int64_t d : dims) {
    Require(d >= 0 && d < shape.rank(), x, "has {} {}, but {} has no dimension {}", what, dims,
            shape, d);
    Require((seen >> d & 1) == 0, x, "has {} {}, which repeat dimension {}", what, dims, d);
    seen |= uint64_t{1} << d;
  }
}

void RequireOnePerDim(const Instruction& x, std::string_view what, size_t count,
                      const Shape& shape) {
  Require(count == shape.dims.size(), x, "has {} {}, but {} has {} dimensions", count, what, shape,
          shape.rank());
}

int64_t SingleDimOf(const Instruction& x, const Dims& dims, const Shape& shape) {
  Require(dims.size() == 1, x, "takes one dimension, but has {}", dims);
  RequireDimsOf(x, "dimensions", dims, shape);
  return dims[0];
}

void RequireParameters(const Instruction& x, const Computation& callee,
                       std::span<const Shape> parameters) {
  Require(parameters.size() == callee.parameters().size(), x,
          "passes {} arguments to '{}', which takes {}", parameters.size(), callee.name,
          callee.parameters().size());
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Shape& taken = callee.parameters()[i]->shape;
    Require(Compatible(parameters[i], taken) || taken.HasUnboundedDims(), x,
            "passes {} as parameter {} of '{}', which takes {}", parameters[i], i, callee.name,
            taken);
  }
}

void RequireSignature(const Instruction& x, const Computation& callee,
                      std::span<const Shape> parameters, const Shape& result) {
  RequireParameters(x, callee, parameters);
  Require(Compatible(callee.root->shape, result), x, "needs {} from '{}', which returns {}", result,
          callee.name, callee.root->shape);
}

void RequireCombiner(const Instruction& x, const Computation& callee,
                     std::span<const Shape> arrays) {
  std::vector<Shape> scalars;
  for (const Shape& array : arrays) scalars.emplace_back(array.type);
  RequireSignature(x, callee, Join(scalars, scalars), Shape::TupleUnlessSingle(scalars));
}

std::vector<Shape> SameSizeOperands(const Instruction& x, int64_t first, int64_t count) {
  const Shape& leader = ArrayOperand(x, first);
  std::vector<Shape> shapes;
  for (int64_t i = first; i < first + count; ++i) {
    const Shape& shape = ArrayOperand(x, i);
    Require(shape.dims == leader.dims, x, "has operands of different sizes: {} and {}", leader,
            shape);
    shapes.emplace_back(shape.type, shape.dims);
  }
  return shapes;
}

Dims WindowOutputSizes(const Instruction& x, const Window& window, const Dims& sizes) {
  Require(window.size() == sizes.size(), x, "has a window of {} dimensions, but needs {}",
          window.size(), sizes.size());
  Dims output;
  for (size_t d = 0; d < window.size(); ++d) {
    const WindowDim& dim = window[d];
    Require(dim.size >= 0 && dim.stride > 0 && dim.base_dilation > 0 && dim.window_dilation > 0, x,
            "has window size {}, stride {} and dilations {} and {} in dimension {}, which must be "
            "positive",
            dim.size, dim.stride, dim.base_dilation, dim.window_dilation, d);
    Require(sizes[d] <= kMaxElements / dim.base_dilation &&
                dim.size <= kMaxElements / dim.window_dilation,
            x, "dilates dimension {} past 2^52 elements", d);
    output.push_back(dim.OutputSize(sizes[d]));
  }
  return output;
}

Shape InferDeclared(const Instruction& x) { return x.shape; }
Shape InferIdentity(const Instruction& x) { return x.operand(0)->shape; }
Shape InferToken(const Instruction&) { return Shape(Type::kToken); }
Shape InferTuple(const Instruction& x) { return Shape::Tuple(OperandShapes(x)); }
Shape InferDeviceId(const Instruction&) { return Shape(Type::kU32); }
Shape InferRngState(const Instruction&) { return Shape(Type::kU64, {2}); }

Shape InferConstant(const Instruction& x) { return x.IsLiteral() ? x.literal().shape() : x.shape; }

Shape InferGetTupleElement(const Instruction& x) {
  return TupleElement(x, x.operand(0)->shape, x.tuple_index());
}

Shape InferAddDependency(const Instruction& x) { return x.operand(0)->shape; }

Shape InferCall(const Instruction& x) {
  RequireParameters(x, *x.called[0], OperandShapes(x));
  return x.called[0]->root->shape;
}

Shape InferWhile(const Instruction& x) {
  const Shape& state = x.operand(0)->shape;
  RequireSignature(x, *x.called[0], {&state, 1}, Shape(Type::kPred));
  RequireSignature(x, *x.called[1], {&state, 1}, state);
  return state;
}

Shape InferConditional(const Instruction& x) {
  const int64_t branches = std::ssize(x.called);
  const Shape& selector = ArrayOperand(x, 0);
  Require(branches > 0 && x.operand_count() == branches + 1, x,
          "has {} branches, but {} operands for them", branches, x.operand_count() - 1);
  Require(selector.is_scalar() &&
              (selector.type == Type::kS32 || (selector.type == Type::kPred && branches == 2)),
          x, "chooses among {} branches by {}; it takes s32[], or pred[] for two", branches,
          selector);
  for (int64_t i = 0; i < branches; ++i) {
    RequireSignature(x, *x.called[i], {&x.operand(i + 1)->shape, 1}, x.called[0]->root->shape);
  }
  return x.called[0]->root->shape;
}

Shape InferMap(const Instruction& x) {
  std::vector<Shape> scalars = SameSizeOperands(x, 0, x.operand_count());
  for (Shape& scalar : scalars) scalar.dims.clear();
  const Shape& result = x.called[0]->root->shape;
  Require(result.is_scalar(), x, "needs a scalar from '{}', which returns {}", x.called[0]->name,
          result);
  RequireParameters(x, *x.called[0], scalars);
  return Shape(result.type, x.operand(0)->dims());
}

Shape InferAsyncStart(const Instruction& x) {
  RequireSignature(x, *x.called[0], OperandShapes(x), TupleElement(x, x.shape, 1));
  return x.shape;
}

Shape InferAsyncDone(const Instruction& x) { return TupleElement(x, x.operand(0)->shape, 1); }

Shape InferCopyStart(const Instruction& x) {
  return Shape::Tuple({x.operand(0)->shape, x.operand(0)->shape, Shape(Type::kU32)});
}

Shape InferCopyDone(const Instruction& x) { return TupleElement(x, x.operand(0)->shape, 0); }

Shape InferInfeed(const Instruction& x) {
  RequireOperandShape(x, 0, Shape(Type::kToken));
  return Shape::Tuple({TupleElement(x, x.shape, 0), Shape(Type::kToken)});
}

Shape InferOutfeed(const Instruction& x) {
  RequireOperandShape(x, 1, Shape(Type::kToken));
  return Shape(Type::kToken);
}

Shape InferAllReduce(const Instruction& x) {
  return x.shape.is_tuple() && !x.operands.empty() && !x.operand(0)->shape.is_tuple()
             ? InferTuple(x)
             : Shape::TupleUnlessSingle(OperandShapes(x));
}

Shape InferRng(const Instruction& x) {
  const Shape scalar(DeclaredArray(x).type);
  ArrayOperand(x, 1);
  RequireOperandShape(x, 0, scalar);
  RequireOperandShape(x, 1, scalar);
  Require(IsFloat(scalar.type) || (!IsComplex(scalar.type) &&
                                   x.attrs<RngAttrs>().distribution == Distribution::kUniform),
          x, "cannot draw {} from this distribution", Name(scalar.type));
  return x.shape;
}

Shape InferRngBitGenerator(const Instruction& x) {
  if (x.shape.is_array()) return x.shape;  // the form that keeps no state
  return Shape::Tuple({ArrayOperand(x, 0), TupleElement(x, x.shape, 1)});
}

}  // namespace hlorun
