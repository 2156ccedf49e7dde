#include "formats/stablehlo/known_values.h"

#include "interpreter/interpreter.h"
#include "ir/limits.h"
#include "ir/patterns.h"

namespace hlorun::stablehlo {
namespace {

bool IsCheap(const Instruction& x) {
  constexpr std::array kOthers = {Op::kIota, Op::kConcatenate, Op::kPad, Op::kDynamicSlice,
                                  Op::kGather};
  if (x.Is(Op::kReduce)) return CombinerOp(*x.called[0]).has_value();
  return (x.Has(kElementwise) || x.Has(kView) || std::ranges::count(kOthers, x.op) > 0) &&
         x.called.empty() && !x.MixesPrecision();
}

}  // namespace

std::optional<Literal> KnownValues::Of(const Instruction& x, int depth) {
  if (!x.shape.is_array() || x.shape.size() > 2 * kMaxRank || x.shape.HasBoundedDims() ||
      depth > kMaxCallDepth)
    return std::nullopt;
  if (x.IsLiteral()) return x.literal();
  if (!IsCheap(x)) return std::nullopt;
  if (const auto found = values_.find(&x); found != values_.end()) return found->second;
  std::vector<Literal> operands;
  for (const Instruction* operand : x.operands) {
    const std::optional<Literal> value = Of(*operand, depth + 1);
    if (!value) return values_[&x] = std::nullopt;
    operands.push_back(*value);
  }
  return values_[&x] = Interpret(x, operands);
}

}  // namespace hlorun::stablehlo
