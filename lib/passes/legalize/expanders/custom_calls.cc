// The plain HLO that cuDNN's and cuBLAS's calls stand for.
#include <cmath>
#include <numbers>

#include "ir/custom_call.h"
#include "passes/legalize/convolution_gradients.h"
#include "passes/legalize/expanders/expanders.h"

namespace hlorun::expanders {
namespace {

// Integer results are scaled in floating point too.
Type AccumulatorType(Type result) { return IsInteger(result) ? Type::kF64 : WorkingType(result); }

Value Scaled(Builder& b, Value x, std::complex<double> scale) {
  return scale == 1.0 ? x : b.Multiply(x, b.Splat(x->shape, scale));
}

Value Activate(Builder& b, Value v, Activation activation, double leaky_slope) {
  const auto positive = [&] { return b.Compare(Direction::kGt, v, b.Like(v, 0)); };
  switch (activation) {
    case Activation::kSigmoid: return b.Unary(Op::kLogistic, v);
    case Activation::kRelu: return b.Binary(Op::kMaximum, v, b.Like(v, 0));
    case Activation::kRelu6: return b.Make(Op::kClamp, {b.Like(v, 0), v, b.Like(v, 6)});
    case Activation::kTanh: return b.Unary(Op::kTanh, v);
    case Activation::kElu: return b.Select(positive(), v, b.Unary(Op::kExponentialMinusOne, v));
    case Activation::kLeakyRelu: return b.Select(positive(), v, Scaled(b, v, leaky_slope));
    case Activation::kGelu: {  // (1 + tanh(u)) / 2 is logistic(2 u)
      Value cubic = b.Add(v, Scaled(b, b.Multiply(v, b.Multiply(v, v)), 0.044715));
      return b.Multiply(v,
                        b.Unary(Op::kLogistic, Scaled(b, cubic, std::sqrt(8 / std::numbers::pi))));
    }
    case Activation::kSilu: return b.Multiply(v, b.Unary(Op::kLogistic, v));
    default: return v;
  }
}

// Rounds each of `computed` to its declared type, and fills the scratch space after them with
// zeros.
Value Results(Builder& b, const Instruction& x, const Operands& computed) {
  Operands results = b.Elements(b.Zeros(x.shape));
  for (size_t i = 0; i < computed.size(); ++i) {
    const Type type = results[i]->type();
    results[i] = b.Convert(
        IsInteger(type) ? b.Unary(Op::kRoundNearestEven, computed[i]) : computed[i], type);
  }
  return x.shape.is_tuple() ? b.Tuple(results) : results[0];
}

// The output's gradient, dilated by the stride and convolved with the flipped filter.
Value InputGradient(Builder& b, const ConvolutionAttrs& forward, Value dy, Value w,
                    const Shape& dx) {
  const auto& [window, labels, groups, unused, precision] = forward;
  w = ExchangeFeatures(b, w, labels.filter, groups);
  ConvolutionAttrs attrs{
      {}, {labels.output, Sequence(w->rank()), labels.input}, groups, 1, precision};
  for (size_t d = 0; d < window.size(); ++d) {
    const WindowDim& dim = window[d];
    WindowDim& back =
        attrs.window.emplace_back(WindowDim{.size = dim.size,
                                            .stride = dim.base_dilation,
                                            .pad_low = dim.dilated_size() - 1 - dim.pad_low,
                                            .base_dilation = dim.stride,
                                            .window_dilation = dim.window_dilation,
                                            .reversed = dim.reversed == 0});
    const int64_t span = (dx.dims[labels.input[d + 2]] - 1) * back.stride + back.dilated_size();
    back.pad_high = span - back.PaddedSize(dy->dims()[labels.output[d + 2]]);
  }
  return b.Make(Op::kConvolution, {dy, w}, attrs, dx);
}

// The input convolved with the output's gradient, the batch taking the place of the features.
Value FilterGradient(Builder& b, const ConvolutionAttrs& forward, Value x, Value dy,
                     const Shape& dw) {
  const auto& [window, labels, groups, unused, precision] = forward;
  ConvolutionAttrs attrs{{}, FilterGradientLabels(labels), 1, groups, precision};
  Dims reversed;
  for (size_t d = 0; d < window.size(); ++d) {
    const WindowDim& dim = window[d];
    WindowDim& back = attrs.window.emplace_back(WindowDim{.size = dy->dims()[labels.output[d + 2]],
                                                          .stride = dim.window_dilation,
                                                          .pad_low = dim.pad_low,
                                                          .base_dilation = dim.base_dilation,
                                                          .window_dilation = dim.stride});
    back.pad_high = back.dilated_size() + dim.dilated_size() - 1 -
                    back.PaddedSize(x->dims()[labels.input[d + 2]]);
    if (dim.reversed != 0) reversed.push_back(labels.filter[d + 2]);
  }
  return b.Reverse(b.Make(Op::kConvolution, {x, dy}, attrs, dw), reversed);
}

Value CudnnConvolution(Builder& b, const Instruction& x, CallTarget target) {
  const ConvolutionAttrs& attrs = x.attrs<CustomCallAttrs>().convolution;
  const ConvCall& call = ConvCallOf(x);
  const Shape sums(AccumulatorType(MainResult(x).type), MainResult(x).dims);
  Value first = x.operand(0), second = x.operand(1);
  if (first->shape.size() == 0 || second->shape.size() == 0) {
    if (x.operand_count() == 2) return b.Zeros(x.shape);
  }
  Value y = target == CallTarget::kConvBackwardInput ? InputGradient(b, attrs, first, second, sums)
            : target == CallTarget::kConvBackwardFilter
                ? FilterGradient(b, attrs, first, second, sums)
                : b.Make(Op::kConvolution, {first, second}, attrs, sums);
  y = Scaled(b, y, call.result_scale);
  if (ReadsSideInput(x))
    y = b.Add(y, Scaled(b, b.Convert(x.operand(3), sums.type), call.side_input_scale));
  if (x.operand_count() > 2) {
    y = b.Add(y,
              b.Broadcast(b.Convert(x.operand(2), sums.type), sums.dims, {attrs.labels.output[1]}));
    y = Activate(b, y, call.activation, call.leaky_slope);
  }
  return Results(b, x, {y});
}

Value CublasGemm(Builder& b, const Instruction& x) {
  const GemmCall& call = GemmCallOf(x);
  const Shape& result = MainResult(x);
  const Type type = AccumulatorType(result.type);
  const auto batched = [&](Value array, const Dims& batch) {
    Dims dims = array->dims(), kept;
    Place(dims, batch, result.dims);
    for (int64_t d = 0; d < array->rank(); ++d) {
      if (dims[d] == array->dims()[d]) kept.push_back(d);
    }
    return b.Broadcast(b.Reshape(array, Pick(dims, kept)), dims, kept);
  };
  Value d = b.Dot(batched(x.operand(0), call.dot.lhs_batch),
                  batched(x.operand(1), call.dot.rhs_batch), call.dot, type);
  d = Scaled(b, d, call.alpha);
  if (call.beta != 0) d = b.Add(d, Scaled(b, b.Convert(x.operand(2), type), call.beta));
  if (call.has_bias) {
    d = b.Add(d, b.Broadcast(b.Convert(x.operands.back(), type), result.dims,
                             {result.MajorToMinor().back()}));
  }
  Value activated = Activate(b, d, call.activation, 0);
  return Results(b, x, call.has_aux ? Operands{activated, d} : Operands{activated});
}

}  // namespace

Value CustomCall(Builder& b, const Instruction& x) {
  switch (const CallTarget target = TargetOf(x)) {
    case CallTarget::kUnknown: Bug("an unknown custom call was not refused");
    case CallTarget::kMarker: return x.operand(0);
    case CallTarget::kTopK: return TopKBySorting(b, x);
    case CallTarget::kGemm: return CublasGemm(b, x);
    default: return CudnnConvolution(b, x, target);
  }
}

}  // namespace hlorun::expanders
