#include "ir/custom_call.h"

namespace hlorun {
namespace {

template <typename Config>
const Config& ConfigOf(const Instruction& custom_call) {
  const CallConfig& config = *custom_call.attrs<CustomCallAttrs>().config;
  if (const auto* refused = std::get_if<RefusedConfig>(&config))
    throw Error(refused->status, custom_call.location, refused->cause);
  return std::get<Config>(config);
}

}  // namespace

CallTarget TargetNamed(std::string_view name) {
  using enum CallTarget;
  static constexpr auto kTargets = std::to_array<std::pair<std::string_view, CallTarget>>({
      {"Sharding", kMarker},
      {"xla.sdy.FuncResultSharding", kMarker},
      {"LayoutConstraint", kMarker},
      {"annotate_device_placement", kMarker},
      {"MoveToDevice", kMarker},
      {"MoveToHost", kMarker},
      {"TopK", CallTarget::kTopK},
      {"__cudnn$convForward", kConvForward},
      {"__cudnn$convBackwardInput", kConvBackwardInput},
      {"__cudnn$convBackwardFilter", kConvBackwardFilter},
      {"__cudnn$convBiasActivationForward", kConvBiasActivation},
      {"__cublas$gemm", kGemm},
      {"__cublas$lt$matmul", kGemm},
  });
  for (const auto& [known, target] : kTargets) {
    if (known == name) return target;
  }
  return kUnknown;
}

const ConvCall& ConvCallOf(const Instruction& custom_call) {
  return ConfigOf<ConvCall>(custom_call);
}
const GemmCall& GemmCallOf(const Instruction& custom_call) {
  return ConfigOf<GemmCall>(custom_call);
}

const PrecisionConfig& PrecisionOf(const Instruction& library_call) {
  return TargetOf(library_call) == CallTarget::kGemm
             ? GemmCallOf(library_call).dot.precision
             : library_call.attrs<CustomCallAttrs>().convolution.precision;
}

}  // namespace hlorun
