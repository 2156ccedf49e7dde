#include "ir/custom_call.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>

#include <map>

#include "formats/reading/scanner.h"

namespace hlorun {
namespace {

// XLA has written backend_config as JSON and as relaxed JSON, bare and inside a string, flat and
// nested, in snake_case and camelCase. Key names are unique across the nesting, so we flatten it.
class Config {
 public:
  explicit Config(const Instruction& call) : where_(call.location) {
    Source source{"backend_config", std::string(call.annotation("backend_config"))};
    if (source.text.starts_with('"') &&
        !absl::CUnescape(source.text.substr(1, source.text.size() - 2), &source.text)) {
      BadInput(where_, "backend_config has an invalid escape sequence");
    }
    Scanner scanner(source);
    try {
      if (!scanner.AtEnd()) ReadValue(scanner, "");
    } catch (const Error& error) {
      BadInput(where_, "cannot read this call's configuration:\n{}", error.what());
    }
  }

  double Number(const std::string& key, double fallback) const {
    const std::vector<std::string> words = Words(key);
    if (!words.empty() && !absl::SimpleAtod(words[0], &fallback)) Refuse(key);
    return fallback;
  }

  Dims Integers(const std::string& key) const {
    Dims list;
    for (const std::string& word : Words(key)) {
      if (!absl::SimpleAtoi(word, &list.emplace_back())) Refuse(key);
    }
    return list;
  }

  // An enum is written by name or by number.
  size_t Choice(const std::string& key, std::span<const std::string_view> names) const {
    const std::vector<std::string> words = Words(key);
    for (size_t i = 0; i < names.size(); ++i) {
      if (words.empty() || words[0] == names[i] || words[0] == std::to_string(i)) return i;
    }
    Refuse(key);
  }

 private:
  static std::string Normalized(std::string_view key) {
    std::string plain = absl::AsciiStrToLower(std::string(key));
    std::erase(plain, '_');
    return plain;
  }

  void ReadValue(Scanner& scanner, const std::string& key) {
    const Scanner::Nested nested(scanner);
    const auto word = [&] {
      return scanner.Peek() == '"' ? scanner.Quoted() : scanner.Name("a value");
    };
    if (scanner.Try('{')) {
      scanner.List('}', [&] {
        const std::string inner = Normalized(word());
        if (!scanner.Try('=')) scanner.Expect(':');
        ReadValue(scanner, inner);
      });
    } else if (scanner.Try('[')) {
      scanner.List(']', [&] { ReadValue(scanner, key); });
    } else {
      values_[key].emplace_back(word());
    }
  }

  std::vector<std::string> Words(const std::string& key) const {
    const auto found = values_.find(Normalized(key));
    return found == values_.end() ? std::vector<std::string>() : found->second;
  }

  [[noreturn]] void Refuse(const std::string& key) const {
    BadInput(where_, "backend_config has the invalid {} '{}'", key, Words(key)[0]);
  }

  Location where_;
  std::map<std::string, std::vector<std::string>> values_;
};

}  // namespace

CallTarget TargetOf(const Instruction& custom_call) {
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
  for (const auto& [name, target] : kTargets) {
    if (name == custom_call.attrs<CustomCallAttrs>().target) return target;
  }
  return kUnknown;
}

bool NeedsFullPrecision(const Instruction& x) {
  return x.annotation("operand_precision").find("highest") != std::string_view::npos ||
         x.annotation("backend_config").find("HIGHEST") != std::string_view::npos;
}

ConvCall ReadConvCall(const Instruction& custom_call) {
  using enum Activation;
  static constexpr auto kModes = Spelled("kNone", "kSigmoid", "kRelu", "kRelu6", "kReluX", "kTanh",
                                         "kBandPass", "kElu", "kLeakyRelu", "kGeluExact");
  static constexpr std::array<std::optional<Activation>, kModes.size()> kMeanings = {
      kNone, kSigmoid, kRelu, kRelu6, {}, kTanh, {}, kElu, kLeakyRelu, {}};
  const Config config(custom_call);
  const size_t mode = config.Choice("activation_mode", kModes);
  const std::optional<Activation> activation = kMeanings[mode];
  if (!activation) {
    Unsupported(custom_call.location, "custom-call with activation_mode {} is not supported",
                kModes[mode]);
  }
  return {config.Number("conv_result_scale", 1), config.Number("side_input_scale", 0),
          config.Number("leakyrelu_alpha", 0), *activation};
}

GemmCall ReadGemmCall(const Instruction& custom_call) {
  static constexpr auto kEpilogues =
      Spelled("DEFAULT", "BIAS", "RELU", "BIAS_RELU", "GELU", "GELU_AUX", "BIAS_GELU",
              "BIAS_GELU_AUX", "SILU", "BIAS_SILU");
  const Config config(custom_call);
  const std::string_view epilogue = kEpilogues[config.Choice("epilogue", kEpilogues)];
  const auto has = [&](std::string_view part) { return epilogue.find(part) != std::string::npos; };
  return {
      .dot = {config.Integers("lhs_batch_dimensions"),
              config.Integers("lhs_contracting_dimensions"),
              config.Integers("rhs_batch_dimensions"),
              config.Integers("rhs_contracting_dimensions")},
      .alpha = {config.Number("alpha_real", 1), config.Number("alpha_imag", 0)},
      .beta = config.Number("beta", 0),
      .has_bias = has("BIAS"),
      .has_aux = has("AUX"),
      .activation = has("RELU")   ? Activation::kRelu
                    : has("GELU") ? Activation::kGelu
                    : has("SILU") ? Activation::kSilu
                                  : Activation::kNone,
  };
}

}  // namespace hlorun
