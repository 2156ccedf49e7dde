#include "calls/layouts.h"

namespace hlorun::calls {
namespace {

const std::vector<Shape>& ConstraintsOf(const Instruction& x) {
  return x.attrs<CustomCallAttrs>().operand_layouts;
}

// From major to minor, for an operand or a result of `x`.
Dims AssumedOrder(const Instruction& x, const Shape& array, MatrixOrder matrices) {
  const int64_t rank = array.rank();
  Dims order = Sequence(rank);
  const bool is_matrix = rank >= 2 && std::ranges::all_of(x.operands, [&](const auto* operand) {
                           return operand->rank() <= rank;
                         });
  if (is_matrix && matrices == MatrixOrder::kColumnMajor)
    std::swap(order[rank - 2], order[rank - 1]);
  return order;
}

bool LiesAsAssumed(const Instruction& x, MatrixOrder matrices) {
  const auto differs = [&](const Shape& part) {
    return part.is_array() && part.MajorToMinor() != AssumedOrder(x, part, matrices);
  };
  return ConstraintsOf(x).empty() ||
         (std::ranges::none_of(ConstraintsOf(x), differs) && !x.shape.AnyPart(differs));
}

void CheckConstraints(const Instruction& x) {
  const std::vector<Shape>& constraints = ConstraintsOf(x);
  if (constraints.empty()) return;
  Require(std::ssize(constraints) == x.operand_count(), x, "needs one layout for each operand");
  for (int64_t i = 0; i < x.operand_count(); ++i) {
    ArrayOperand(x, i);
    RequireOperandShape(x, i, constraints[i]);
  }
}

Value ExpandOnMemory(Builder& b, const Instruction& x, MatrixOrder matrices,
                     const decltype(CustomCall::expand)& expand) {
  Instruction seen(x);
  for (size_t i = 0; const Shape& shape : ConstraintsOf(x)) {
    Value& operand = seen.operands[i++];
    operand = Reinterpreted(b, operand, shape.MajorToMinor(), AssumedOrder(x, shape, matrices));
  }
  Value result = expand(b, seen);
  if (!Compatible(result->shape, x.shape)) return result;  // for the check to report
  Operands leaves = b.Leaves(result);
  for (size_t i = 0; const Shape* shape : x.shape.Leaves()) {
    Value& leaf = leaves[i++];
    leaf = Reinterpreted(b, leaf, AssumedOrder(x, *shape, matrices), shape->MajorToMinor());
  }
  return b.FromLeaves(x.shape, leaves);
}

}  // namespace

Value Reinterpreted(Builder& b, Value array, const Dims& from, const Dims& to) {
  if (from == to) return array;
  return b.Transpose(b.Reshape(b.Transpose(array, from), Pick(array->dims(), to)),
                     InversePermutation(to));
}

CustomCall SeeingMemory(CustomCall call, std::function<MatrixOrder(const Instruction&)> order_of) {
  call.check = [check = call.check](const Instruction& x) {
    check(x);
    CheckConstraints(x);
  };
  call.expand = [order_of, expand = call.expand](Builder& b, const Instruction& x) {
    return LiesAsAssumed(x, order_of(x)) ? expand(b, x) : ExpandOnMemory(b, x, order_of(x), expand);
  };
  if (call.evaluate) {
    call.evaluate = [order_of = std::move(order_of), evaluate = call.evaluate](const Instruction& x,
                                                                               Values operands) {
      return LiesAsAssumed(x, order_of(x)) ? evaluate(x, operands) : EvaluateExpansion(x, operands);
    };
  }
  return MeaningItsExpansion(std::move(call));
}

CustomCall SeeingMemory(CustomCall call, MatrixOrder order) {
  return SeeingMemory(std::move(call), [order](const Instruction&) { return order; });
}

}  // namespace hlorun::calls
