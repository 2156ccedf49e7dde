#include "ir/custom_call.h"

#include "ir/shape_rules/shape_rules.h"
#include "ir/verifier.h"

namespace hlorun {
namespace {

void RequireOperandCount(const Instruction& x, int64_t fewest, int64_t most) {
  Require(x.operand_count() >= fewest && x.operand_count() <= most, x,
          "to {} needs {} operands, but has {}", x.attrs<CustomCallAttrs>().target,
          x.operand_count() < fewest ? fewest : most, x.operand_count());
}

void RequireResultDims(const Instruction& x, const Shape& result, const Dims& dims) {
  Require(result.is_array() && result.dims == dims, x, "gives sizes {}, but is declared with {}",
          dims, result);
}

// The attributes always describe the forward convolution, whichever array is the result.
void CheckConvolution(const Instruction& x, CallTarget target) {
  ConvCallOf(x);
  const bool fused = target == CallTarget::kConvBiasActivation;
  RequireOperandCount(x, fused ? 3 : 2, fused ? 4 : 2);
  const ConvolutionAttrs& attrs = x.attrs<CustomCallAttrs>().convolution;
  const Shape& result = MainResult(x);
  const Shape &first = ArrayOperand(x, 0), &second = ArrayOperand(x, 1);
  Require(result.is_array(), x, "gives an array first, but is declared as {}", x.shape);
  if (target == CallTarget::kConvBackwardInput) {
    RequireOperandShape(x, 0, Shape(first.type, ConvolutionOutputDims(x, attrs, result, second)));
  } else if (target == CallTarget::kConvBackwardFilter) {
    RequireOperandShape(x, 1, Shape(second.type, ConvolutionOutputDims(x, attrs, first, result)));
  } else {
    RequireResultDims(x, result, ConvolutionOutputDims(x, attrs, first, second));
  }
  for (int64_t i = 2; i < x.operand_count(); ++i) {
    const Dims dims = i == 2 ? Dims{result.dims[attrs.labels.output[1]]} : result.dims;
    RequireOperandShape(x, i, Shape(ArrayOperand(x, i).type, dims));
  }
}

void CheckGemm(const Instruction& x) {
  const GemmCall& call = GemmCallOf(x);
  const int64_t count = call.bias_operand() + (call.has_bias ? 1 : 0);
  RequireOperandCount(x, count, count);
  const Shape& result = MainResult(x);
  // Check the dot of the operands after their batch dimensions of size 1 are broadcast.
  Instruction lhs(Op::kParameter, ArrayOperand(x, 0), {}, NoAttrs());
  Instruction rhs(Op::kParameter, ArrayOperand(x, 1), {}, NoAttrs());
  for (auto [side, batch] : {std::pair(&lhs, call.dot.lhs_batch), {&rhs, call.dot.rhs_batch}}) {
    RequireDimsOf(x, "batch dimensions", batch, side->shape);
    for (int64_t i = 0; i < std::min(std::ssize(batch), result.rank()); ++i) {
      if (side->dims()[batch[i]] == 1) side->shape.dims[batch[i]] = result.dims[i];
    }
  }
  Instruction dot(Op::kDot, result, {&lhs, &rhs}, call.dot);
  dot.location = x.location;
  RequireResultDims(x, result, InferDot(dot).dims);
  if (call.beta != 0) RequireOperandShape(x, 2, Shape(ArrayOperand(x, 2).type, result.dims));
  if (call.has_bias) {
    Require(result.rank() > 0, x, "cannot add a bias to {}", result);
    const Dims dims = {result.dims[result.MajorToMinor().back()]};
    RequireOperandShape(x, count - 1, Shape(ArrayOperand(x, count - 1).type, dims));
  }
  if (call.has_aux) {
    Require(x.shape.elements.size() >= 2, x, "has an aux result, but is declared as {}", x.shape);
    RequireResultDims(x, x.shape.elements[1], result.dims);
  }
}

void CheckTopK(const Instruction& x) {
  RequireOperandCount(x, 1, 1);
  Require(MainResult(x).rank() > 0, x, "to TopK cannot give {}", x.shape);
  Instruction top(Op::kTopK, x.shape, x.operands, TopKAttrs{MainResult(x).dims.back()});
  top.location = x.location;
  Require(Compatible(InferTopK(top), x.shape), x, "gives {}, but is declared as {}", InferTopK(top),
          x.shape);
  if (x.called.empty()) return;
  // The comparator takes two values, and perhaps their two indices.
  std::vector<Shape> parameters(2, Shape(x.operand(0)->type()));
  if (x.called[0]->parameters().size() == 4) parameters.resize(4, Shape(Type::kS32));
  RequireSignature(x, *x.called[0], parameters, Shape(Type::kPred));
}

bool HasPart(const Shape& shape, const Dims& index) {
  const Shape* part = &shape;
  for (const int64_t i : index) {
    if (i < 0 || i >= std::ssize(part->elements)) return false;
    part = &part->elements[i];
  }
  return true;
}

void CheckAliases(const Instruction& x) {
  for (const Alias& alias : x.attrs<CustomCallAttrs>().aliases) {
    Require(alias.input >= 0 && alias.input < x.operand_count() &&
                HasPart(x.operand(alias.input)->shape, alias.input_index) &&
                HasPart(x.shape, alias.output_index),
            x, "aliases part {} of its result with part {} of operand {}, but lacks one of them",
            alias.output_index, alias.input_index, alias.input);
  }
}

}  // namespace

void VerifyCustomCall(const Instruction& x) {
  CheckAliases(x);
  switch (const CallTarget target = TargetOf(x)) {
    case CallTarget::kUnknown:
      Unsupported(x.location, "custom-call to the unknown target \"{}\" is not supported",
                  x.attrs<CustomCallAttrs>().target);
    case CallTarget::kMarker:
      RequireOperandCount(x, 1, 1);
      return RequireOperandShape(x, 0, x.shape);
    case CallTarget::kTopK: return CheckTopK(x);
    case CallTarget::kGemm: return CheckGemm(x);
    default: return CheckConvolution(x, target);
  }
}

}  // namespace hlorun
