#include "ir/printing/call_config_printer.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

namespace hlorun {
namespace {

std::string Capitals(Enum auto value) {
  return absl::AsciiStrToUpper(std::string(SpellingOf(value)));
}

// JSON for protos has 64-bit integers in quotes.
std::string Integers(const Dims& list) {
  return list.empty() ? "[]" : fmt::format(R"(["{}"])", fmt::join(list, R"(",")"));
}

std::string Json(const auto& number) { return fmt::to_string(number); }
std::string Json(const Enum auto& value) { return fmt::format(R"("{}")", SpellingOf(value)); }
std::string Json(const std::optional<int64_t>& number) { return number ? Json(*number) : ""; }

// Those that are required, or do not have their defaults.
template <typename Config>
std::string JsonOfFields(const Config& config) {
  const Config defaults;
  std::vector<std::string> usual, entries;
  Config::Fields(defaults, [&](auto, auto& field, bool = false) { usual.push_back(Json(field)); });
  auto next = usual.begin();
  Config::Fields(config, [&](const char* key, auto& field, bool is_required = false) {
    if (Json(field) != *next++ || is_required)
      entries.push_back(fmt::format(R"("{}":{})", key, Json(field)));
  });
  return fmt::format("{{{}}}", fmt::join(entries, ","));
}

std::string JsonOf(const ConvCall& call) {
  if (call == ConvCall{call.form}) return "";
  return fmt::format(R"({{"cudnn_conv_backend_config":{}}})", JsonOfFields(call));
}

// The words of its name are these, in this order.
std::vector<std::string_view> EpilogueOf(const GemmCall& call) {
  std::vector<std::string_view> words;
  if (call.has_bias) words.emplace_back("BIAS");
  if (call.activation == Activation::kRelu) words.emplace_back("RELU");
  if (call.activation == Activation::kGelu) words.emplace_back("GELU");
  if (call.activation == Activation::kSilu) words.emplace_back("SILU");
  if (call.has_aux) words.emplace_back("AUX");
  return words;
}

std::string JsonOf(const GemmCall& call) {
  const DotAttrs& dot = call.dot;
  std::string fields = fmt::format(
      R"("alpha_real":{},"dot_dimension_numbers":{{"lhs_batch_dimensions":{},"rhs_batch_dimensions":{},)"
      R"("lhs_contracting_dimensions":{},"rhs_contracting_dimensions":{}}})",
      call.alpha.real(), Integers(dot.lhs_batch), Integers(dot.rhs_batch),
      Integers(dot.lhs_contracting), Integers(dot.rhs_contracting));
  if (call.alpha.imag() != 0) fields += fmt::format(R"(,"alpha_imag":{})", call.alpha.imag());
  if (call.beta != 0) fields += fmt::format(R"(,"beta":{})", call.beta);
  if (const auto words = EpilogueOf(call); !words.empty())
    fields += fmt::format(R"(,"epilogue":"{}")", fmt::join(words, "_"));
  if (dot.precision != PrecisionConfig()) {
    fields += fmt::format(
        R"(,"precision_config":{{"operand_precision":["{}","{}"],"algorithm":"ALG_{}"}})",
        Capitals(dot.precision.operands[0]), Capitals(dot.precision.operands[1]),
        Capitals(dot.precision.algorithm));
  }
  return fmt::format(R"({{"gemm_backend_config":{{{}}}}})", fields);
}

}  // namespace

std::string ToString(const CallConfig& config) {
  if (const auto* convolution = std::get_if<ConvCall>(&config)) return JsonOf(*convolution);
  if (const auto* solver = std::get_if<SolverCall>(&config)) return JsonOfFields(*solver);
  const auto* product = std::get_if<GemmCall>(&config);
  return product != nullptr ? JsonOf(*product) : "";
}

}  // namespace hlorun
