// The custom calls that have a meaning in plain HLO.
#pragma once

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

CallTarget TargetNamed(std::string_view name);
inline CallTarget TargetOf(const Instruction& custom_call) {
  return TargetNamed(custom_call.attrs<CustomCallAttrs>().target);
}

inline bool IsConvolution(CallTarget target) {
  return target >= CallTarget::kConvForward && target <= CallTarget::kConvBiasActivation;
}

// Of calls to cuDNN and to cuBLAS. Both fail if the backend_config could not be read.
const ConvCall& ConvCallOf(const Instruction& custom_call);
const GemmCall& GemmCallOf(const Instruction& custom_call);
const PrecisionConfig& PrecisionOf(const Instruction& library_call);

// cuDNN does not read a side input that is scaled by 0, so a NaN in it goes nowhere.
inline bool ReadsSideInput(const Instruction& convolution_call) {
  return convolution_call.operand_count() > 3 && ConvCallOf(convolution_call).side_input_scale != 0;
}

// The value that a library call computes: its result without the scratch space.
inline const Shape& MainResult(const Instruction& custom_call) {
  return custom_call.shape.elements.empty() ? custom_call.shape : custom_call.shape.elements[0];
}

}  // namespace hlorun
