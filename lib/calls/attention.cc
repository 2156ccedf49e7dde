// cuDNN's fused attention and its gradients, as the HLO that they mean. Sums are in f32, and the
// weights are rounded to the operands' type before they are multiplied, as on the tensor cores.
#include <cmath>

#include "calls/attention_reference.h"
#include "calls/backend_config.h"
#include "calls/epilogues.h"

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

// Its arrays are [batch, head of keys, query of any head in that group, key or feature].
class Expansion {
 public:
  Expansion(Builder& b, const Instruction& x, AttentionForm form)
      : b_(b),
        x_(x),
        form_(form),
        call_(ConfigOf<AttentionCall>(x)),
        type_(x.operand(0)->type()),
        wide_(WorkingType(type_)),
        k_(ByHead(1)),
        v_(ByHead(2)),
        q_(Grouped(ByHead(0))),
        score_dims_(Join(Pick(ByHead(0)->dims(), {0, 1, 2}), Dims{k_->dims()[2]})) {}

  Value Forward() {
    Value scores = Scores(), lowest = b_.Splat(Shape(wide_), -INFINITY);
    Value top = b_.Reduce(scores, lowest, {3}, b_.Combiner(Op::kMaximum, wide_));
    Value weights = Weights(scores, top), total = b_.Sum(weights, {3});
    // Only a row with no keys has a total below 1. It gives zeros.
    Value sums = Times(weights, 3, v_, 2);
    Value output =
        b_.Divide(sums, AlongRows(b_.Binary(Op::kMaximum, total, b_.Like(total, 1)), sums));
    Operands results = {b_.Convert(Ungrouped(output), type_)};
    if (x_.shape.elements.size() > 2) {
      results.push_back(b_.Reshape(b_.Convert(b_.Add(top, b_.Unary(Op::kLog, total)), Type::kF32),
                                   Pick(score_dims_, {0, 1, 2})));
    }
    return WithZeros(b_, x_, results);
  }

  Value Backward() {
    Value scores = Scores(), of_output = Grouped(ByHead(4));
    Value weights =
        Weights(scores, b_.Reshape(b_.Convert(x_.operand(3), wide_), Pick(q_->dims(), {0, 1, 2})));
    Value mean = b_.Sum(b_.Multiply(b_.Convert(of_output, wide_),
                                    b_.Convert(Grouped(ByHead(form_.output())), wide_)),
                        {3});
    Value of_scores =
        b_.Multiply(weights, b_.Subtract(Times(of_output, 3, v_, 3), AlongRows(mean, weights)));
    Value of_products = Scaled(b_, of_scores, call_.scale);
    Operands results = {Ungrouped(Times(of_products, 3, k_, 2)), Times(of_products, 2, q_, 2),
                        Times(weights, 2, of_output, 2)};
    for (Value& result : results) result = b_.Convert(result, type_);
    if (form_.has_bias && x_.shape.elements.size() > 4) {
      Value bias = x_.operand(form_.bias());
      Value sums = b_.Sum(Ungrouped(of_scores), OtherDims(4, OwnDimsOf(bias)));
      results.push_back(b_.Convert(b_.Reshape(sums, bias->dims()), bias->type()));
    }
    return WithZeros(b_, x_, results);
  }

 private:
  Value ByHead(int64_t operand) const {
    return b_.Transpose(x_.operand(operand), HeadsFirst(call_));
  }
  Value Grouped(Value x) const {
    const Dims& dims = x->dims();
    return b_.Reshape(x, {dims[0], k_->dims()[1], dims[1] / k_->dims()[1] * dims[2], dims[3]});
  }
  Value Ungrouped(Value x) const {
    return b_.Reshape(x, Join(Pick(score_dims_, {0, 1, 2}), Dims{x->dims()[3]}));
  }
  Value AlongRows(Value x, Value like) const { return b_.Broadcast(x, like->dims(), {0, 1, 2}); }

  Value Times(Value lhs, int64_t lhs_dim, Value rhs, int64_t rhs_dim) const {
    return b_.Dot(b_.Convert(lhs, type_), rhs, {{0, 1}, {lhs_dim}, {0, 1}, {rhs_dim}}, wide_);
  }

  Dims OwnDimsOf(Value bias) const {
    Dims own;
    for (int64_t d = 0; d < 4; ++d) {
      if (bias->dims()[d] == score_dims_[d]) own.push_back(d);
    }
    return own;
  }

  Value Scores() const {
    Value scores = Ungrouped(Scaled(b_, Times(q_, 3, k_, 3), call_.scale));
    if (form_.has_bias) {
      Value bias = b_.Convert(x_.operand(form_.bias()), wide_);
      const Dims own = OwnDimsOf(bias);
      scores =
          b_.Add(scores, b_.Broadcast(b_.Reshape(bias, Pick(score_dims_, own)), score_dims_, own));
    }
    const auto keep = [&](Direction direction, Value place, Value bound) {
      scores = b_.Select(b_.Compare(direction, place, bound), scores, b_.Like(scores, -INFINITY));
    };
    Value query = b_.Iota(Shape(Type::kS32, score_dims_), 2), key = b_.Iota(query->shape, 3);
    if (call_.is_causal) keep(Direction::kLe, key, query);
    if (call_.window > 0)
      keep(Direction::kLt, b_.Subtract(query, key),
           b_.Like(key, static_cast<double>(call_.window)));
    if (call_.has_lengths) {
      keep(Direction::kLt, query, b_.Broadcast(x_.operand(form_.lengths()), score_dims_, {0}));
      keep(Direction::kLt, key, b_.Broadcast(x_.operand(form_.lengths() + 1), score_dims_, {0}));
    }
    return Grouped(scores);
  }

  Value Weights(Value scores, Value offset) const {
    Value is_masked = b_.Compare(Direction::kEq, scores, b_.Like(scores, -INFINITY));
    return b_.Select(is_masked, b_.Like(scores, 0),
                     b_.Unary(Op::kExponential, b_.Subtract(scores, AlongRows(offset, scores))));
  }

  Builder& b_;
  const Instruction& x_;
  const AttentionForm form_;
  const AttentionCall& call_;
  const Type type_, wide_;
  Value k_, v_, q_;
  const Dims score_dims_;  // [batch, head, query, key]
};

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
               .expand =
                   [=](Builder& b, const Instruction& x) {
                     Expansion expansion(b, x, form);
                     return form.is_backward ? expansion.Backward() : expansion.Forward();
                   }}));
    }
  }
}

}  // namespace hlorun::calls
