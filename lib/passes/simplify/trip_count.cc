#include "passes/simplify/trip_count.h"

#include "ir/patterns.h"

namespace hlorun {
namespace {

// op(element `index` of the state, constant)
struct StateOp {
  const Instruction* op;
  int64_t index;
  int64_t constant;
};

std::optional<int64_t> SmallConstant(const Instruction& x) {
  const std::optional<Scalar> value =
      x.shape.is_scalar() && IsInteger(x.type()) ? SplatValue(x) : std::nullopt;
  if (!value || std::abs(ToDouble(x.type(), *value)) > INT32_MAX) return std::nullopt;
  return static_cast<int64_t>(value->bits);
}

std::optional<StateOp> MatchStateOp(const Instruction& x, Op op) {
  const Instruction& inner = x.Is(Op::kFusion) ? *x.called[0]->root : x;
  if (!inner.Is(op)) return std::nullopt;
  const auto outside = [&](const Instruction* operand) {
    return &inner != &x && operand->Is(Op::kParameter) ? x.operand(operand->parameter_number())
                                                       : operand;
  };
  const Instruction* element = outside(inner.operand(0));
  const std::optional<int64_t> constant = SmallConstant(*outside(inner.operand(1)));
  if (!constant || !element->Is(Op::kGetTupleElement) || !element->operand(0)->Is(Op::kParameter))
    return std::nullopt;
  return StateOp{&inner, element->tuple_index(), *constant};
}

}  // namespace

std::optional<LoopCounter> CounterOf(const Instruction& loop) {
  const Computation& condition = *loop.called[kLoopCondition];
  const Instruction &initial = *loop.operand(0), &next = *loop.called[kLoopBody]->root;
  const std::optional<StateOp> test = MatchStateOp(*condition.root, Op::kCompare);
  if (!test || condition.has_side_effect() || !initial.Is(Op::kTuple) || !next.Is(Op::kTuple))
    return std::nullopt;
  const std::optional<StateOp> step = MatchStateOp(*next.operand(test->index), Op::kAdd);
  const std::optional<int64_t> start = SmallConstant(*initial.operand(test->index));
  const Direction direction = test->op->attrs<CompareAttrs>().direction;
  if (!start || !step || step->index != test->index || step->constant <= 0 ||
      (direction != Direction::kLt && direction != Direction::kLe)) {
    return std::nullopt;
  }
  const int64_t end = test->constant + (direction == Direction::kLe ? 1 : 0);
  const bool may_wrap = std::cmp_greater(end + step->constant - 1, MaxInteger(step->op->type()));
  if (may_wrap) return std::nullopt;
  return LoopCounter{test->index, *start, step->constant,
                     CeilDiv(std::max<int64_t>(end - *start, 0), step->constant)};
}

std::optional<int64_t> TripCount(const Instruction& loop) {
  const std::optional<LoopCounter> counter = CounterOf(loop);
  return counter ? std::optional(counter->trips) : std::nullopt;
}

}  // namespace hlorun
