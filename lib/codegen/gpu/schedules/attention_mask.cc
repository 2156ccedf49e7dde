#include "codegen/gpu/schedules/attention_mask.h"

#include "codegen/kernel/index.h"

namespace hlorun::codegen::gpu {
namespace {

// The index that a signed integer equals, if it is a sum of positions and constants that cannot
// wrap.
Expr AsIndex(Expr x) {
  if (x->rep == Rep::kIndex) return x->range.Within(INT32_MIN, INT32_MAX) ? x : Expr();
  if (x->rep != Rep::kS32 && x->rep != Rep::kS64) return {};
  if (x->Is(Code::kConstant))
    return AsIndex(
        x->pool->Index(x->rep == Rep::kS32 ? static_cast<int32_t>(x->bits()) : x->bits()));
  if (x->Is(Code::kConvert)) return AsIndex(x->operands[0]);
  if (!x->Is(Code::kAdd) && !x->Is(Code::kSubtract)) return {};
  const Expr a = AsIndex(x->operands[0]), b = a ? AsIndex(x->operands[1]) : Expr();
  return b ? AsIndex(Make(x->code, {a, b})) : Expr();
}

}  // namespace

std::optional<MaskEdge> MaskEdgeOf(const AttentionFormula& formula, int direction) {
  if (formula.keys.size() != 1) return std::nullopt;
  const Expr key = formula.keys[0].variable;
  Exprs of_each_key = {formula.weight.bits};
  for (const AttentionFormula::Sweep& sweep : formula.sweeps) {
    for (const Reduction& reduction : sweep.reductions) of_each_key.push_back(reduction.terms[0]);
  }
  const auto uses_score = [&](Expr x) { return DependsOn(x, formula.score); };

  for (const Expr test : NodesOf(of_each_key)) {
    if (!test->Is(Code::kLess) && !test->Is(Code::kLessEqual)) continue;
    const Expr less = AsIndex(test->operands[0]), more = AsIndex(test->operands[1]);
    if (!less || !more) continue;
    const Expr slack =
        more - less - (test->Is(Code::kLess) ? 1 : 0);  // not negative if the test holds
    const int64_t stride = StrideAlong(slack, key).value_or(0);
    if (std::abs(stride) != 1) continue;
    const bool holds_if_hidden = stride == direction;
    Substitution hide = Substitution().With(test, key->pool->Bool(holds_if_hidden));
    const Expr margin = holds_if_hidden ? -slack - 1 : slack, edge = key + margin * direction;
    const bool is_by_position = std::ranges::none_of(NodesOf(Exprs{edge}), [](Expr x) {
      return x->Is(Code::kVariable) && x->rep != Rep::kIndex;
    });
    if (is_by_position && std::ranges::none_of(hide(of_each_key), uses_score))
      return MaskEdge{edge, hide};
  }
  return std::nullopt;
}

}  // namespace hlorun::codegen::gpu
