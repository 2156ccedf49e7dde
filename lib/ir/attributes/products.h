// The attributes of dots and convolutions.
#pragma once

#include "ir/attributes/fields.h"
#include "ir/attributes/window.h"

namespace hlorun {

enum class Precision : uint8_t { kDefault, kHigh, kHighest };
constexpr auto Spellings(Precision) { return Spelled("default", "high", "highest"); }

// The types of the operands' parts and of the sum, and how many products make up one.
// clang-format off
enum class DotAlgorithm : uint8_t {
  kUnset, kF8, kF8FastAccumulation, kF16F16F16, kF16F16F32, kBF16BF16BF16, kBF16BF16F32,
  kBF16BF16F32X3, kBF16BF16F32X6, kTF32TF32F32, kTF32TF32F32X3, kF32F32F32, kF64F64F64,
  kBF16BF16F32X9, kBF16BF16F8X3, kBF16BF16F8X4,
};
// clang-format on
constexpr auto Spellings(DotAlgorithm) {
  return Spelled("unset", "dot_any_f8_any_f8_f32", "dot_any_f8_any_f8_f32_fast_accum",
                 "dot_f16_f16_f16", "dot_f16_f16_f32", "dot_bf16_bf16_bf16", "dot_bf16_bf16_f32",
                 "dot_bf16_bf16_f32_x3", "dot_bf16_bf16_f32_x6", "dot_tf32_tf32_f32",
                 "dot_tf32_tf32_f32_x3", "dot_f32_f32_f32", "dot_f64_f64_f64",
                 "dot_bf16_bf16_f32_x9", "dot_bf16_bf16_fp8x3", "dot_bf16_bf16_fp8x4");
}

// The least precision that a product will accept. We give each the precision of its own types,
// so this matters only where the user has allowed less.
struct PrecisionConfig {
  std::array<Precision, 2> operands = {};
  DotAlgorithm algorithm = DotAlgorithm::kUnset;

  static constexpr PrecisionConfig Highest() {
    return {{Precision::kHighest, Precision::kHighest}};
  }
  // The fp8 units keep fewer bits of a sum than f32 has.
  bool AsksForFp8() const {
    return algorithm == DotAlgorithm::kF8 || algorithm == DotAlgorithm::kF8FastAccumulation;
  }
  bool AllowsTf32() const {
    using enum DotAlgorithm;
    const bool wants_more = algorithm == kBF16BF16F32X3 || algorithm == kBF16BF16F32X6 ||
                            algorithm == kBF16BF16F32X9 || algorithm == kTF32TF32F32X3 ||
                            algorithm == kF32F32F32 || algorithm == kF64F64F64;
    return !wants_more && std::ranges::count(operands, Precision::kHighest) == 0;
  }
  static void Fields(auto& self, auto&& visit) {
    visit("operand_precision", self.operands);
    visit("algorithm", self.algorithm);
  }
  bool operator==(const PrecisionConfig&) const = default;
};

// For each array of a convolution, its dimension numbers in the order batch, feature, spatial...
// The filter's first two are its output feature and its input feature.
struct ConvolutionLabels {
  Dims input, filter, output;
  bool operator==(const ConvolutionLabels&) const = default;
};

// What HLO text calls those dimensions, in the same order.
inline constexpr std::string_view kActivationLetters = "bf0123456789";
inline constexpr std::string_view kFilterLetters = "oi0123456789";

struct DotAttrs {
  Dims lhs_batch, lhs_contracting, rhs_batch, rhs_contracting;
  PrecisionConfig precision = {};

  DotAttrs WithSidesSwapped() const {
    return {rhs_batch,
            rhs_contracting,
            lhs_batch,
            lhs_contracting,
            {{precision.operands[1], precision.operands[0]}, precision.algorithm}};
  }
  Dims LhsFree(int64_t rank) const { return OtherDims(rank, Join(lhs_batch, lhs_contracting)); }
  Dims RhsFree(int64_t rank) const { return OtherDims(rank, Join(rhs_batch, rhs_contracting)); }
  static void Fields(auto& self, auto&& visit) {
    visit("lhs_batch_dims", self.lhs_batch);
    visit("lhs_contracting_dims", self.lhs_contracting);
    visit("rhs_batch_dims", self.rhs_batch);
    visit("rhs_contracting_dims", self.rhs_contracting);
    PrecisionConfig::Fields(self.precision, visit);
  }
  bool operator==(const DotAttrs&) const = default;
};

struct RaggedDotAttrs {
  DotAttrs dot;
  Dims lhs_ragged, rhs_group;
  static void Fields(auto& self, auto&& visit) {
    DotAttrs::Fields(self.dot, visit);
    visit("lhs_ragged_dims", self.lhs_ragged, kRequired);
    visit("rhs_group_dims", self.rhs_group);
  }
  bool operator==(const RaggedDotAttrs&) const = default;
};

struct ConvolutionAttrs {
  Window window;
  ConvolutionLabels labels;
  int64_t feature_groups = 1;
  int64_t batch_groups = 1;
  PrecisionConfig precision = {};

  static void Fields(auto& self, auto&& visit) {
    visit("window", self.window);
    visit("dim_labels", self.labels);
    visit("feature_group_count", self.feature_groups);
    visit("batch_group_count", self.batch_groups);
    PrecisionConfig::Fields(self.precision, visit);
  }
  bool operator==(const ConvolutionAttrs&) const = default;
};

// What XLA's GPU compiler has recognised a convolution as. Readers fold it into the window.
enum class ConvolutionKind : uint8_t { kUnset, kForward, kInputGradient, kFilterGradient };
constexpr auto Spellings(ConvolutionKind) { return Spelled("unset", "fprop", "dgrad", "wgrad"); }

// An input's gradient stands for the reversal of its filter too, which XLA has dropped.
inline void ApplyKind(ConvolutionKind kind, Window& window) {
  if (kind != ConvolutionKind::kInputGradient) return;
  for (WindowDim& dim : window) dim.reversed = dim.reversed == 0 ? 1 : 0;
}

}  // namespace hlorun
