#include "ir/shape_rules/shape_rules.h"

namespace hlorun {
namespace {

void RequireTakesType(const Instruction& x, Type type) {
  Require(TakesType(x.op, type), x, "is not defined on {}", Name(type));
}

// Operand `i` has this shape, or is one scalar that stands for every element.
void RequireShapeOrScalar(const Instruction& x, int64_t i, const Shape& shape) {
  RequireOperandShape(x, i, ArrayOperand(x, i).is_scalar() ? Shape(shape.type) : shape);
}

}  // namespace

Shape InferElementwise(const Instruction& x) {
  const Shape& first = ArrayOperand(x, 0);
  for (const Instruction* operand : x.operands) {
    Require(Compatible(first, operand->shape), x, "has operands of different shapes: {} and {}",
            first, operand->shape);
  }
  RequireTakesType(x, first.type);
  return Shape(first.type, first.dims);
}

Shape InferPredicate(const Instruction& x) { return InferElementwise(x).WithType(Type::kPred); }

Shape InferToReal(const Instruction& x) {
  const Shape shape = InferElementwise(x);
  return shape.WithType(PartType(shape.type));
}

Shape InferComplex(const Instruction& x) {
  const Shape shape = InferElementwise(x);
  Require(!IsNarrowFloat(shape.type), x, "takes f32 or f64, but has {}", shape);
  return shape.WithType(ComplexType(shape.type));
}

Shape InferCompare(const Instruction& x) {
  const Shape result = InferPredicate(x);
  const Type type = x.operand(0)->type();
  const Ordering ordering = x.attrs<CompareAttrs>().ordering;
  const bool fits = ordering == Ordering::kFloat      ? IsInexact(type)
                    : ordering == Ordering::kSigned   ? IsSigned(type)
                    : ordering == Ordering::kUnsigned ? IsUnsigned(type) || type == Type::kPred
                                                      : true;
  Require(fits, x, "has type={}, but its operands are {}", SpellingOf(ordering), Name(type));
  return result;
}

Shape InferSelect(const Instruction& x) {
  const Shape& chosen = ArrayOperand(x, 1);
  RequireOperandShape(x, 2, chosen);
  RequireShapeOrScalar(x, 0, Shape(Type::kPred, chosen.dims));
  return Shape(chosen.type, chosen.dims);
}

Shape InferClamp(const Instruction& x) {
  const Shape& value = ArrayOperand(x, 1);
  RequireShapeOrScalar(x, 0, value);
  RequireShapeOrScalar(x, 2, value);
  return Shape(value.type, value.dims);
}

Shape InferConvert(const Instruction& x) {
  return Shape(DeclaredArray(x).type, ArrayOperand(x, 0).dims);
}

Shape InferBitcastConvert(const Instruction& x) {
  const Shape& operand = ArrayOperand(x, 0);
  Shape result(DeclaredArray(x).type, operand.dims);
  const int from = BitWidth(operand.type), to = BitWidth(result.type);
  Require(std::max(from, to) % std::min(from, to) == 0, x, "cannot regroup {} bits into {}", from,
          to);
  if (from > to) result.dims.push_back(from / to);
  if (from < to) {
    Require(operand.rank() > 0 && operand.dims.back() == to / from, x,
            "to {} needs a last dimension of {}, but has {}", Name(result.type), to / from,
            operand);
    result.dims.pop_back();
  }
  return result;
}

Shape InferReducePrecision(const Instruction& x) {
  const auto& [exponent_bits, mantissa_bits] = x.attrs<ReducePrecisionAttrs>();
  Require(exponent_bits >= 1 && mantissa_bits >= 0, x,
          "needs at least 1 exponent and 0 mantissa bits, but has {} and {}", exponent_bits,
          mantissa_bits);
  return InferElementwise(x);
}

Shape InferStochasticConvert(const Instruction& x) {
  const Shape& operand = ArrayOperand(x, 0);
  RequireTakesType(x, operand.type);
  Require(BitWidth(operand.type) >= 8, x, "is not defined on {}", Name(operand.type));
  RequireOperandShape(x, 1, operand.WithType(IntegerType(BitWidth(operand.type), false)));
  return InferConvert(x);
}

}  // namespace hlorun
