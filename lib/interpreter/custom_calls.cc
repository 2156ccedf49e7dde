#include <cmath>
#include <numbers>

#include "interpreter/arrays.h"
#include "interpreter/ops.h"
#include "ir/custom_call.h"

namespace hlorun::interpreter {
namespace {

using Vector = std::vector<Complex>;

double Activate(Activation activation, double v, double leaky_slope) {
  const double relu = v > 0 || std::isnan(v) ? v : 0;
  switch (activation) {
    case Activation::kSigmoid: return 1 / (1 + std::exp(-v));
    case Activation::kRelu: return relu;
    case Activation::kRelu6: return std::min(relu, 6.0);
    case Activation::kTanh: return std::tanh(v);
    case Activation::kElu: return v > 0 ? v : std::expm1(v);
    case Activation::kLeakyRelu: return v > 0 ? v : leaky_slope * v;
    case Activation::kGelu:
      return v / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (v + 0.044715 * v * v * v)));
    case Activation::kSilu: return v / (1 + std::exp(-v));
    default: return v;
  }
}

Type WideType(const Shape& result) { return IsComplex(result.type) ? Type::kC128 : Type::kF64; }

// Multiplying by a real factor as if it were complex would turn an infinity into NaNs.
void AddScaled(Vector& sums, Complex scale, const Literal& terms) {
  const Vector values = ToNumbers<Complex>(terms);
  for (size_t i = 0; i < sums.size(); ++i) {
    sums[i] += scale.imag() == 0 ? scale.real() * values[i] : scale * values[i];
  }
}

// The libraries round to the nearest integer, and saturate.
Literal Finish(const Shape& shape, Vector values, Activation activation, double leaky_slope) {
  for (Complex& value : values) {
    value.real(Activate(activation, value.real(), leaky_slope));
    if (!IsInexact(shape.type)) value.real(std::rint(value.real()));
  }
  return Converted(FromNumbers(Shape(WideType(shape), shape.dims), values), shape.type);
}

// Whatever the call's shape has beyond `computed` is scratch space, which we fill with zeros.
Literal WithScratch(const Instruction& x, std::vector<Literal> computed) {
  if (!x.shape.is_tuple()) return computed[0];
  while (computed.size() < x.shape.elements.size()) {
    computed.push_back(Literal::Filled(x.shape.elements[computed.size()], {}));
  }
  return Literal::Tuple(std::move(computed));
}

Literal CudnnConvolution(const Instruction& x, CallTarget target, Values operands) {
  const ConvolutionAttrs& attrs = x.attrs<CustomCallAttrs>().convolution;
  const ConvCall& call = ConvCallOf(x);
  const Shape& result = MainResult(x);
  const Shape wide(WideType(result), result.dims);
  Vector sums(result.size());
  if (target == CallTarget::kConvBackwardInput) {
    AddScaled(sums, call.result_scale,
              Convolve(attrs, ConvolutionArray::kInput, operands[1], operands[0], wide));
  } else {
    const auto wanted = target == CallTarget::kConvBackwardFilter ? ConvolutionArray::kFilter
                                                                  : ConvolutionArray::kOutput;
    AddScaled(sums, call.result_scale, Convolve(attrs, wanted, operands[0], operands[1], wide));
  }
  if (ReadsSideInput(x)) AddScaled(sums, call.side_input_scale, operands[3]);
  if (operands.size() > 2)
    AddScaled(sums, 1, Broadcast(operands[2], result.dims, {attrs.labels.output[1]}));
  const Activation activation = operands.size() > 2 ? call.activation : Activation::kNone;
  return WithScratch(x, {Finish(result, sums, activation, call.leaky_slope)});
}

Literal CublasGemm(const Instruction& x, Values operands) {
  const GemmCall& call = GemmCallOf(x);
  const Shape& result = MainResult(x);
  const auto batched = [&](const Literal& array, const Dims& batch) {
    Dims dims = array.dims();
    Place(dims, batch, result.dims);
    return Broadcast(array, dims, Sequence(std::ssize(dims)));
  };
  Vector sums(result.size());
  AddScaled(sums, call.alpha,
            Dot(call.dot, batched(operands[0], call.dot.lhs_batch),
                batched(operands[1], call.dot.rhs_batch), WideType(result)));
  if (call.beta != 0) AddScaled(sums, call.beta, operands[2]);
  if (call.has_bias) {
    AddScaled(sums, 1, Broadcast(operands.back(), result.dims, {result.MajorToMinor().back()}));
  }
  std::vector<Literal> computed = {Finish(result, sums, call.activation, 0)};
  if (call.has_aux) computed.push_back(Finish(x.shape.elements[1], sums, Activation::kNone, 0));
  return WithScratch(x, std::move(computed));
}

}  // namespace

Literal CustomCall(const Instruction& x, Values operands) {
  switch (const CallTarget target = TargetOf(x)) {
    case CallTarget::kUnknown: Bug("an unknown custom call was not refused");
    case CallTarget::kMarker: return operands[0];
    case CallTarget::kTopK: return TopK(x, operands[0]);
    case CallTarget::kGemm: return CublasGemm(x, operands);
    default: return CudnnConvolution(x, target, operands);
  }
}

}  // namespace hlorun::interpreter
