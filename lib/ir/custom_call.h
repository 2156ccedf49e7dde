// The custom calls that have a meaning in plain HLO, and their backend_config.
#pragma once

#include <complex>

#include "ir/module.h"

namespace hlorun {

enum class CallTarget : uint8_t {
  kUnknown,
  kMarker,  // a hint about sharding or placement: the value passes through
  kTopK,
  kConvForward,
  kConvBackwardInput,
  kConvBackwardFilter,
  kConvBiasActivation,
  kGemm,
};

CallTarget TargetOf(const Instruction& custom_call);

inline bool IsConvolution(CallTarget target) {
  return target >= CallTarget::kConvForward && target <= CallTarget::kConvBiasActivation;
}
// Whether a dot, a convolution or a call for one has an operand_precision of "highest".
bool NeedsFullPrecision(const Instruction& x);

enum class Activation : uint8_t {
  kNone,
  kSigmoid,
  kRelu,
  kRelu6,
  kTanh,
  kElu,
  kLeakyRelu,
  kGelu,
  kSilu
};

// y = activation(result_scale * conv(x, w) + side_input_scale * z + bias)
struct ConvCall {
  double result_scale = 1;
  double side_input_scale = 0;
  double leaky_slope = 0;
  Activation activation = Activation::kNone;
};
ConvCall ReadConvCall(const Instruction& custom_call);

// d = activation(alpha * dot(a, b) + beta * c + bias). `aux` is the activation's input.
struct GemmCall {
  DotAttrs dot;
  std::complex<double> alpha = 1;
  double beta = 0;
  bool has_bias = false;
  bool has_aux = false;
  Activation activation = Activation::kNone;

  int64_t bias_operand() const { return beta != 0 ? 3 : 2; }
};
GemmCall ReadGemmCall(const Instruction& custom_call);

// The value that a library call computes: its result without the scratch space.
inline const Shape& MainResult(const Instruction& custom_call) {
  return custom_call.shape.elements.empty() ? custom_call.shape : custom_call.shape.elements[0];
}

}  // namespace hlorun
