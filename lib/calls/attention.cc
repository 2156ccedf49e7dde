// cuDNN's fused attention and its gradients: their targets, configurations and operands.
#include "calls/attention.h"

#include "calls/backend_config.h"

namespace hlorun::calls {
namespace {

// Each product multiplies an array of scores, or of tokens, by one of tokens.
struct AttentionProduct {
  std::string_view name;
  bool takes_scores;
  int64_t lhs_contracting;
};
constexpr auto kProducts = std::to_array<AttentionProduct>({{"bmm1", false, 3},
                                                            {"bmm2", true, 3},
                                                            {"bmm1_grad_gemm1", true, 2},
                                                            {"bmm1_grad_gemm2", true, 3},
                                                            {"bmm2_grad_gemm1", true, 2},
                                                            {"bmm2_grad_gemm2", false, 3}});

// `batch` is [0, head], of an array of tokens. It settles all the other dimension numbers.
void RequireUsualProducts(BackendConfig& config, const Dims& batch) {
  const int64_t token = 3 - batch[1], feature = 3;
  for (const auto& [name, takes_scores, lhs_contracting] : kProducts) {
    for (const auto& [part, usual] : {std::pair("lhs_batch", takes_scores ? Dims{0, 1} : batch),
                                      {"rhs_batch", batch},
                                      {"lhs_contracting", Dims{lhs_contracting}},
                                      {"rhs_contracting", Dims{takes_scores ? token : feature}}}) {
      const std::string key = fmt::format("{}_dot_dimension_numbers.{}_dimensions", name, part);
      if (config.Has(key) && config.Integers(key) != usual)
        RefuseFeature(fmt::format("this order of attention's dimensions, in {},", key));
    }
  }
}

AttentionCall ReadAttention(AttentionForm form, bool has_dropout, BackendConfig& config) {
  config.Ignore({"algorithm", "is_flash_attention", "force_deterministic",
                 "intermediate_tensor_shape", "seed"});
  static constexpr auto kMasks = Spelled("NO_MASK", "PADDING", "CAUSAL", "PADDING_CAUSAL", "ALIBI");
  const std::string_view mask = kMasks[config.Choice("mask_type", kMasks)];
  if (has_dropout || config.Number("dropout_rate", 0) > 0)
    RefuseFeature("dropout inside attention, whose random numbers are cuDNN's own,");
  if (mask == "ALIBI") RefuseFeature("an ALiBi mask");
  if (config.IsTrue("is_causal_mask") && !mask.ends_with("CAUSAL"))
    RefuseFeature("is_causal_mask and no causal mask_type");
  if (config.IsTrue("is_paged_attention")) RefuseFeature("paged attention");
  if (config.Number("max_seg_per_batch", 1) > 1) RefuseFeature("packed sequences");
  const Dims batch = config.Integers(fmt::format(
      "bmm1_{}dot_dimension_numbers.rhs_batch_dimensions", form.is_backward ? "grad_gemm1_" : ""));
  if (batch != Dims{0, 1} && batch != Dims{0, 2})
    RefuseFeature("this order of attention's dimensions");
  RequireUsualProducts(config, batch);
  return {.scale = config.Number("fmha_scale"),
          .has_heads_first = batch[1] == 1,
          .is_causal = mask.ends_with("CAUSAL"),
          .has_lengths = mask.starts_with("PADDING"),
          .window = std::clamp<int64_t>(config.Integer("sliding_window_length", 0), 0, INT32_MAX)};
}

void CheckAttention(const Instruction& x, AttentionForm form) {
  const AttentionCall& call = ConfigOf<AttentionCall>(x);
  if (!x.called.empty())
    Unsupported(x.location, "attention that modifies its scores is not supported");
  const int64_t count = form.lengths() + (call.has_lengths ? 2 : 0);
  RequireOperandCount(x, count, count);
  const auto sizes_of = [&](int64_t i) {
    Require(ArrayOperand(x, i).rank() == 4 && IsFloat(x.operand(i)->type()), x,
            "for attention needs floats of rank 4, but operand {} is {}", i, x.operand(i)->shape);
    return Pick(x.operand(i)->dims(), HeadsFirst(call));
  };
  const Dims q = sizes_of(0), v = sizes_of(2);
  const auto require = [&](int64_t i, const Dims& sizes) {
    RequireOperandShape(x, i, Shape(x.operand(0)->type(), Pick(sizes, HeadsFirst(call))));
  };
  Require(v[1] > 0 && q[1] % v[1] == 0, x, "cannot share {} heads of keys among {} of queries",
          v[1], q[1]);
  require(1, {q[0], v[1], v[2], q[3]});
  require(2, {q[0], v[1], v[2], v[3]});
  for (int64_t i = form.lengths(); i < count; ++i)
    RequireOperandShape(x, i, Shape(Type::kS32, {q[0]}));
  if (form.has_bias) {
    sizes_of(form.bias());
    const Dims &bias = x.operand(form.bias())->dims(), scores = {q[0], q[1], q[2], v[2]};
    Require(std::ranges::equal(bias, scores,
                               [](int64_t own, int64_t all) { return own == 1 || own == all; }),
            x, "cannot add a bias of sizes {} to scores of {}", bias, scores);
  }
  if (!form.is_backward) return;
  RequireOperandShape(x, 3, Shape(Type::kF32, {q[0], q[1], q[2]}));
  for (const int64_t i : {int64_t{4}, form.output()}) require(i, {q[0], q[1], q[2], v[3]});
}

}  // namespace

void AddAttention(CallRegistry& registry) {
  for (const AttentionForm form :
       {AttentionForm{false, false}, {false, true}, {true, false}, {true, true}}) {
    for (const bool has_dropout : {false, true}) {
      registry.Add(
          fmt::format("__cudnn$fmha{}Softmax{}{}", form.has_bias ? "ScaleBias" : "",
                      has_dropout ? "Dropout" : "", form.is_backward ? "Backward" : ""),
          MeaningItsExpansion(
              {.read_config = Reading([=](const CustomCallAttrs&, BackendConfig& config) {
                 return ReadAttention(form, has_dropout, config);
               }),
               .check = [=](const Instruction& x) { CheckAttention(x, form); },
               .evaluate = [=](const Instruction& x,
                               Values operands) { return EvaluateAttention(x, operands, form); },
               .expand = [=](Builder& b,
                             const Instruction& x) { return ExpandAttention(b, x, form); }}));
    }
  }
}

}  // namespace hlorun::calls
