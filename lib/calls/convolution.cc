// The four convolutions of cuDNN.
#include "calls/backend_config.h"
#include "calls/epilogues.h"
#include "interpreter/ops.h"
#include "passes/legalize/convolution_gradients.h"
#include "passes/legalize/library_calls.h"

namespace hlorun::calls {
namespace {

using interpreter::ConvolutionArray;

ConvCall ReadConvCall(ConvForm form, BackendConfig& config) {
  config.Ignore({"algorithm", "tensor_ops_enabled"});
  if (config.IsTrue("reordered_int8_nchw_vect")) RefuseFeature("a reordered int8 filter");
  ConvCall call = config.ReadFields<ConvCall>();
  call.form = form;
  return call;
}

// The attributes always describe the forward convolution, whichever array is the result.
void CheckConvolution(const Instruction& x) {
  const ConvCall& call = ConfigOf<ConvCall>(x);
  const bool fused = call.form == ConvForm::kBiasActivation;
  RequireOperandCount(x, fused ? 3 : 2, fused ? 4 : 2);
  const ConvolutionAttrs& attrs = x.attrs<CustomCallAttrs>().convolution;
  const Shape& result = MainResult(x);
  const Shape &first = ArrayOperand(x, 0), &second = ArrayOperand(x, 1);
  Require(result.is_array(), x, "gives an array first, but is declared as {}", x.shape);
  if (call.form == ConvForm::kBackwardInput) {
    RequireOperandShape(x, 0, Shape(first.type, ConvolutionOutputDims(x, attrs, result, second)));
  } else if (call.form == ConvForm::kBackwardFilter) {
    RequireOperandShape(x, 1, Shape(second.type, ConvolutionOutputDims(x, attrs, first, result)));
  } else {
    RequireResultDims(x, result, ConvolutionOutputDims(x, attrs, first, second));
  }
  for (int64_t i = 2; i < x.operand_count(); ++i) {
    const Dims dims = i == 2 ? Dims{result.dims[attrs.labels.output[1]]} : result.dims;
    RequireOperandShape(x, i, Shape(ArrayOperand(x, i).type, dims));
  }
}

Literal EvaluateConvolution(const Instruction& x, Values operands) {
  const ConvolutionAttrs& attrs = x.attrs<CustomCallAttrs>().convolution;
  const ConvCall& call = ConfigOf<ConvCall>(x);
  const Shape& result = MainResult(x);
  const Shape wide(WideType(result), result.dims);
  Sums sums(result.size());
  if (call.form == ConvForm::kBackwardInput) {
    AddScaled(sums, call.result_scale,
              Convolve(attrs, ConvolutionArray::kInput, operands[1], operands[0], wide));
  } else {
    const auto wanted = call.form == ConvForm::kBackwardFilter ? ConvolutionArray::kFilter
                                                               : ConvolutionArray::kOutput;
    AddScaled(sums, call.result_scale, Convolve(attrs, wanted, operands[0], operands[1], wide));
  }
  if (ReadsSideInput(x)) AddScaled(sums, call.side_input_scale, operands[3]);
  if (operands.size() > 2)
    AddScaled(sums, 1, interpreter::Broadcast(operands[2], result.dims, {attrs.labels.output[1]}));
  const Activation activation = operands.size() > 2 ? call.activation : Activation::kNone;
  return WithScratch(x, {Finish(result, sums, activation, call.leaky_slope)});
}

bool IsOfType(const Instruction& x, Type type) {
  return std::ranges::all_of(x.operands,
                             [&](const Instruction* operand) { return operand->type() == type; });
}

bool SuitsCudnn(const Instruction& x) {
  const auto& [window, labels, feature_groups, batch_groups, precision] =
      x.attrs<CustomCallAttrs>().convolution;
  const Shape& result = MainResult(x);
  const auto is_packed = [&](bool has_features_last) {
    const Dims packed = PackedLabels(result.rank(), has_features_last);
    return labels == ConvolutionLabels{packed, packed, packed};
  };
  const auto is_plain = [](const WindowDim& dim) {
    return dim.pad_low >= 0 && dim.pad_high == dim.pad_low && dim.base_dilation == 1 &&
           dim.reversed == 0;
  };
  const ConvCall& call = ConfigOf<ConvCall>(x);
  const bool has_usual_epilogue =
      x.operand_count() == 2
          ? call.result_scale == 1
          : call.activation != Activation::kSigmoid && call.activation != Activation::kTanh;
  const bool has_unread_operand = x.operand_count() > 3 && !ReadsSideInput(x);
  return !has_unread_operand && IsLibraryFloat(result.type) && IsOfType(x, result.type) &&
         (window.size() == 2 || window.size() == 3) && (is_packed(true) || is_packed(false)) &&
         std::ranges::all_of(window, is_plain) && batch_groups == 1 && has_usual_epilogue;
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

Value ExpandConvolution(Builder& b, const Instruction& x) {
  const ConvolutionAttrs& attrs = x.attrs<CustomCallAttrs>().convolution;
  const ConvCall& call = ConfigOf<ConvCall>(x);
  const Shape sums(AccumulatorType(MainResult(x).type), MainResult(x).dims);
  Value first = x.operand(0), second = x.operand(1);
  if (first->shape.size() == 0 || second->shape.size() == 0) {
    if (x.operand_count() == 2) return b.Zeros(x.shape);
  }
  Value y = call.form == ConvForm::kBackwardInput ? InputGradient(b, attrs, first, second, sums)
            : call.form == ConvForm::kBackwardFilter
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

}  // namespace

void AddConvolutions(CallRegistry& registry) {
  for (const ConvForm form : {ConvForm::kForward, ConvForm::kBackwardInput,
                              ConvForm::kBackwardFilter, ConvForm::kBiasActivation}) {
    const auto read = [form](const CustomCallAttrs&, BackendConfig& config) {
      return ReadConvCall(form, config);
    };
    registry.Add(SpellingOf(form), {.read_config = Reading(read),
                                    .check = CheckConvolution,
                                    .evaluate = EvaluateConvolution,
                                    .library = LibraryRoutine::kCudnnConvolution,
                                    .suits_library = SuitsCudnn,
                                    .expand = ExpandConvolution});
  }
}

}  // namespace hlorun::calls
