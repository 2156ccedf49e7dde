#include "ir/shape_rules/shape_rules.h"

namespace hlorun {
namespace {

// The operands are N arrays and then their N initial values. Returns the arrays.
std::vector<Shape> ReducedArrays(const Instruction& x) {
  Require(x.operand_count() % 2 == 0, x, "takes N arrays and N initial values, but has {} operands",
          x.operand_count());
  const int64_t count = x.operand_count() / 2;
  std::vector<Shape> arrays = SameSizeOperands(x, 0, count);
  for (int64_t i = 0; i < count; ++i) RequireOperandShape(x, count + i, Shape(arrays[i].type));
  RequireCombiner(x, *x.called[0], arrays);
  return arrays;
}

Shape WithDims(std::vector<Shape> arrays, const Dims& dims) {
  for (Shape& array : arrays) array.dims = dims;
  return Shape::TupleUnlessSingle(std::move(arrays));
}

}  // namespace

Shape InferReduce(const Instruction& x) {
  const std::vector<Shape> arrays = ReducedArrays(x);
  RequireDimsOf(x, "dimensions", x.dimensions(), arrays[0]);
  return WithDims(arrays, Pick(arrays[0].dims, OtherDims(arrays[0].rank(), x.dimensions())));
}

Shape InferReduceWindow(const Instruction& x) {
  const std::vector<Shape> arrays = ReducedArrays(x);
  return WithDims(arrays, WindowOutputSizes(x, x.attrs<WindowAttrs>().window, arrays[0].dims));
}

Shape InferSelectAndScatter(const Instruction& x) {
  const Shape& operand = ArrayOperand(x, 0);
  const Type type = ArrayOperand(x, 1).type;
  const Dims windows = WindowOutputSizes(x, x.attrs<WindowAttrs>().window, operand.dims);
  RequireOperandShape(x, 1, Shape(type, windows));
  RequireOperandShape(x, 2, Shape(type));
  RequireSignature(x, *x.called[0], std::vector(2, Shape(operand.type)), Shape(Type::kPred));
  RequireCombiner(x, *x.called[1], {&x.operand(1)->shape, 1});
  return Shape(type, operand.dims);
}

// The computation maps (a slice of each input, the carries) to (a slice of each output, the
// carries).
Shape InferScan(const Instruction& x) {
  const auto& attrs = x.attrs<ScanAttrs>();
  const int64_t inputs = x.operand_count() - attrs.carry_count;
  Require(attrs.carry_count >= 0 && inputs > 0, x, "has {} carries among {} operands",
          attrs.carry_count, x.operand_count());
  const int64_t d = SingleDimOf(x, attrs.dimensions, ArrayOperand(x, 0));
  const int64_t length = x.operand(0)->dims()[d];
  std::vector<Shape> parameters;
  for (int64_t i = 0; i < x.operand_count(); ++i) {
    Shape& parameter = parameters.emplace_back(ArrayOperand(x, i).type, x.operand(i)->dims());
    if (i >= inputs) continue;
    Require(d < parameter.rank() && parameter.dims[d] == length, x,
            "runs over {} steps of dimension {}, but operand {} is {}", length, d, i, parameter);
    parameter.dims.erase(parameter.dims.begin() + d);
  }
  RequireParameters(x, *x.called[0], parameters);

  const Shape& step = x.called[0]->root->shape;
  std::vector<Shape> results = step.is_tuple() ? step.elements : std::vector{step};
  const int64_t outputs = std::ssize(results) - attrs.carry_count;
  Require(outputs >= 0, x, "has {} carries, but its computation returns {}", attrs.carry_count,
          step);
  for (int64_t i = 0; i < std::ssize(results); ++i) {
    const bool fits = i < outputs ? results[i].is_array() && d <= results[i].rank()
                                  : Compatible(results[i], parameters[inputs + i - outputs]);
    Require(fits, x, "cannot take {} as result {} of its computation", results[i], i);
    results[i] = Shape(results[i].type, results[i].dims);
    if (i < outputs) results[i].dims.insert(results[i].dims.begin() + d, length);
  }
  return step.is_tuple() ? Shape::Tuple(results) : results[0];
}

Shape InferSort(const Instruction& x) {
  const std::vector<Shape> arrays = SameSizeOperands(x, 0, x.operand_count());
  SingleDimOf(x, x.attrs<SortAttrs>().dimensions, arrays[0]);
  std::vector<Shape> pairs;
  for (const Shape& array : arrays) pairs.insert(pairs.end(), 2, Shape(array.type));
  RequireSignature(x, *x.called[0], pairs, Shape(Type::kPred));
  return Shape::TupleUnlessSingle(arrays);
}

Shape InferTopK(const Instruction& x) {
  const Shape& operand = ArrayOperand(x, 0);
  const int64_t k = x.attrs<TopKAttrs>().k;
  Require(operand.rank() > 0 && k >= 0 && k <= operand.dims.back(), x,
          "cannot take k={} from the last dimension of {}", k, operand);
  Dims dims = operand.dims;
  dims.back() = k;
  return WithDims({Shape(operand.type), Shape(Type::kS32)}, dims);
}

Shape InferBatchNorm(const Instruction& x) {
  Shape operand(ArrayOperand(x, 0).type, x.operand(0)->dims());
  Require(IsFloat(operand.type), x, "is not defined on {}", Name(operand.type));
  const int64_t d = SingleDimOf(x, {x.attrs<BatchNormAttrs>().feature_index}, operand);
  // The statistics may be kept in a wider type than the data.
  const Type statistics_type = IsFloat(x.operand(1)->type()) ? x.operand(1)->type() : operand.type;
  const Shape per_feature(statistics_type, {operand.dims[d]});
  for (int64_t i = 1; i < x.operand_count(); ++i) {
    RequireOperandShape(x, i, x.Is(Op::kBatchNormGrad) && i == 4 ? operand : per_feature);
  }
  if (x.Is(Op::kBatchNormInference)) return operand;
  return Shape::Tuple({operand, per_feature, per_feature});
}

}  // namespace hlorun
