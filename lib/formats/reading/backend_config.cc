#include "formats/reading/backend_config.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <map>

#include "formats/reading/scanner.h"
#include "ir/custom_call.h"

namespace hlorun {
namespace {

// Unlike an Error, it has no place yet.
struct Refusal : std::runtime_error {
  Refusal(ExitStatus exit_status, const std::string& cause)
      : std::runtime_error(cause), status(exit_status) {}
  ExitStatus status;
};

[[noreturn]] void RefuseFeature(std::string_view feature) {
  throw Refusal(ExitStatus::kUnsupported,
                fmt::format("custom-call with {} is not supported", feature));
}

// XLA has written backend_config as JSON and as relaxed JSON, bare and inside a string, flat and
// nested, in snake_case and camelCase. Key names are unique across the nesting, so we flatten it.
class Config {
 public:
  explicit Config(std::string bytes) {
    const Source source{"backend_config", std::move(bytes)};
    try {
      Scanner scanner(source);
      if (!scanner.AtEnd()) ReadValue(scanner, "");
    } catch (const Error& error) {
      throw Refusal(ExitStatus::kBadInput,
                    fmt::format("cannot read this call's configuration:\n{}", error.what()));
    }
  }

  bool IsSet(const std::string& key) const {
    const std::vector<std::string> words = Words(key);
    return !words.empty() && words[0] == "true";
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

  // An enum is written by name, in any case and after any `prefix`, or by number.
  size_t Choice(const std::string& key, std::span<const std::string_view> names,
                size_t position = 0, std::string_view prefix = "") const {
    const std::vector<std::string> words = Words(key);
    if (position >= words.size()) return 0;
    for (size_t i = 0; i < names.size(); ++i) {
      if (words[position] == std::to_string(i) ||
          absl::EqualsIgnoreCase(words[position], fmt::format("{}{}", prefix, names[i])))
        return i;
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
    throw Refusal(ExitStatus::kBadInput, fmt::format("backend_config has the invalid {} '{}'", key,
                                                     fmt::join(Words(key), ", ")));
  }

  std::map<std::string, std::vector<std::string>> values_;
};

ConvCall ReadConvCall(const Config& config) {
  static constexpr auto kModes = Spelled("kNone", "kSigmoid", "kRelu", "kRelu6", "kReluX", "kTanh",
                                         "kBandPass", "kElu", "kLeakyRelu", "kGeluExact");
  const std::string_view mode = kModes[config.Choice("activation_mode", kModes)];
  const std::optional<Activation> activation = SpelledAs<Activation>(mode);
  if (!activation) RefuseFeature(fmt::format("activation_mode {}", mode));
  if (config.IsSet("reordered_int8_nchw_vect")) RefuseFeature("a reordered int8 filter");
  return {config.Number("conv_result_scale", 1), config.Number("side_input_scale", 0),
          config.Number("leakyrelu_alpha", 0), *activation};
}

PrecisionConfig ReadPrecision(const Config& config) {
  const auto of_operand = [&](size_t i) {
    return static_cast<Precision>(config.Choice("operand_precision", Spellings(Precision()), i));
  };
  return {
      {of_operand(0), of_operand(1)},
      static_cast<DotAlgorithm>(config.Choice("algorithm", Spellings(DotAlgorithm()), 0, "ALG_"))};
}

// `stated` is the precision among the call's own attributes.
GemmCall ReadGemmCall(const Config& config, const PrecisionConfig& stated) {
  static constexpr auto kEpilogues =
      Spelled("DEFAULT", "BIAS", "RELU", "BIAS_RELU", "GELU", "GELU_AUX", "BIAS_GELU",
              "BIAS_GELU_AUX", "SILU", "BIAS_SILU");
  const std::string_view epilogue = kEpilogues[config.Choice("epilogue", kEpilogues)];
  const auto has = [&](std::string_view part) { return epilogue.find(part) != std::string::npos; };
  if (config.IsSet("damax_output")) RefuseFeature("damax_output");
  return {
      .dot = {config.Integers("lhs_batch_dimensions"),
              config.Integers("lhs_contracting_dimensions"),
              config.Integers("rhs_batch_dimensions"),
              config.Integers("rhs_contracting_dimensions"),
              stated.AllowsTf32() ? ReadPrecision(config) : stated},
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

}  // namespace

CallConfig ReadCallConfig(const CustomCallAttrs& call, std::string bytes) try {
  const CallTarget target = TargetNamed(call.target);
  if (IsConvolution(target)) return ReadConvCall(Config(std::move(bytes)));
  if (target == CallTarget::kGemm)
    return ReadGemmCall(Config(std::move(bytes)), call.convolution.precision);
  return OpaqueConfig{std::move(bytes)};
} catch (const Refusal& refusal) {
  return RefusedConfig{refusal.status, refusal.what()};
}

}  // namespace hlorun
