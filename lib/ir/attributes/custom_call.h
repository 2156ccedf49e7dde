// The attributes of custom calls, with the backend_config of those that we know.
#pragma once

#include <complex>
#include <string>
#include <variant>

#include "ir/attributes/aliasing.h"
#include "ir/attributes/products.h"
#include "ir/attributes/sharding.h"
#include "ir/attributes/solver.h"
#include "ir/values/shape.h"
#include "support/error.h"

namespace hlorun {

// clang-format off
enum class Activation : uint8_t {
  kNone, kSigmoid, kRelu, kRelu6, kTanh, kElu, kLeakyRelu, kGelu, kSilu,
};
// clang-format on
// As cuDNN's calls have them, which lack the last two.
constexpr auto Spellings(Activation) {
  return Spelled("kNone", "kSigmoid", "kRelu", "kRelu6", "kTanh", "kElu", "kLeakyRelu");
}

// Which array of the convolution a cuDNN call gives. Only the last form has an epilogue.
enum class ConvForm : uint8_t { kForward, kBackwardInput, kBackwardFilter, kBiasActivation };

// The targets of the calls.
constexpr auto Spellings(ConvForm) {
  return Spelled("__cudnn$convForward", "__cudnn$convBackwardInput", "__cudnn$convBackwardFilter",
                 "__cudnn$convBiasActivationForward");
}

// y = activation(result_scale * conv(x, w) + side_input_scale * z + bias)
struct ConvCall {
  ConvForm form = ConvForm::kForward;
  double result_scale = 1;
  double side_input_scale = 0;
  double leaky_slope = 0;
  Activation activation = Activation::kNone;

  // The keys of the backend_config.
  static void Fields(auto& self, auto&& visit) {
    visit("conv_result_scale", self.result_scale, kRequired);
    visit("activation_mode", self.activation, kRequired);
    visit("side_input_scale", self.side_input_scale, kRequired);
    visit("leakyrelu_alpha", self.leaky_slope, kRequired);
  }
  bool operator==(const ConvCall&) const = default;
};

// d = activation(alpha * dot(a, b) + beta * c + bias). `aux` is the activation's input.
struct GemmCall {
  DotAttrs dot;
  std::complex<double> alpha = 1;
  double beta = 0;
  bool has_bias = false;
  bool has_aux = false;
  bool has_amax = false;  // of an fp8 product: the largest magnitude, before it is scaled
  Activation activation = Activation::kNone;

  int64_t bias_operand() const { return beta != 0 ? 3 : 2; }
  bool operator==(const GemmCall&) const = default;
};

// softmax(scale * q k' + bias) v, over the keys that the masks leave to each query.
struct AttentionCall {
  double scale = 1;
  bool has_heads_first = false;  // [batch, head, token, feature], and not [batch, token, head, ...]
  bool is_causal = false;
  bool has_lengths = false;  // of each sequence of queries, and of keys
  int64_t window = 0;        // if not 0, a query sees no key this far before it, or further

  bool operator==(const AttentionCall&) const = default;
};

// A sort of each of `lines` equal parts of an array, or else along `dimension`.
struct SortCall {
  bool is_descending = false;
  int64_t lines = 1;
  int64_t dimension = 0;
  bool is_partial_order = false;  // of a top k: floats compare as numbers, and not by their bits

  bool operator==(const SortCall&) const = default;
};

// The bytes of a backend_config that has not been given a meaning.
struct OpaqueConfig {
  std::string bytes;
  bool operator==(const OpaqueConfig&) const = default;
};

// A fault in a backend_config stops a run, but not the printing of its module.
struct RefusedConfig {
  ExitStatus status = ExitStatus::kBadInput;
  std::string cause;
  bool operator==(const RefusedConfig&) const = default;
};

// A marker where shard_map cuts whole arrays into each device's pieces, or joins those.
struct RegionCall {
  bool enters = false;
  std::vector<Sharding> shardings;  // by leaf. They may have more tiles than the region does
  std::optional<RefusedConfig> refusal;
  bool operator==(const RegionCall&) const = default;
};

using CallConfig = std::variant<OpaqueConfig, RefusedConfig, ConvCall, GemmCall, SolverCall,
                                AttentionCall, SortCall, RegionCall>;

enum class CallApi : uint8_t { kUnspecified, kOriginal, kStatusReturning, kUnified, kTypedFfi };
constexpr auto Spellings(CallApi) {
  return Spelled("API_VERSION_UNSPECIFIED", "API_VERSION_ORIGINAL", "API_VERSION_STATUS_RETURNING",
                 "API_VERSION_STATUS_RETURNING_UNIFIED", "API_VERSION_TYPED_FFI");
}

struct CustomCall;

struct CustomCallAttrs {
  std::string target;
  ConvolutionAttrs convolution;  // of the cuDNN targets
  bool has_side_effect = false;
  CallApi api = CallApi::kOriginal;
  std::vector<Shape> operand_layouts;
  std::vector<Alias> aliases;
  // Not fields. What the user wrote holds more than `config`, and is printed as an annotation.
  Indirect<CallConfig> config;
  const CustomCall* definition = nullptr;  // see CallRegistry

  static void Fields(auto& self, auto&& visit) {
    ConvolutionAttrs::Fields(self.convolution, visit);
    visit("custom_call_target", self.target, kRequired);
    visit("operand_layout_constraints", self.operand_layouts);
    visit("custom_call_has_side_effect", self.has_side_effect);
    visit("output_to_operand_aliasing", self.aliases);
    visit("api_version", self.api);
  }
  bool operator==(const CustomCallAttrs&) const = default;
};

}  // namespace hlorun
