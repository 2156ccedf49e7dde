#include "interpreter/evaluation_plan.h"

namespace hlorun::interpreter {
namespace {

const Instruction* GuardOf(const Instruction& x) {
  if (!x.Is(Op::kSelect)) return nullptr;
  const Instruction* mask = x.operand(0);
  if (mask->Is(Op::kBroadcast)) mask = mask->operand(0);
  return mask->shape.size() == 1 ? mask : nullptr;
}

}  // namespace

EvaluationPlan::EvaluationPlan(const Computation& computation, bool is_observed)
    : root(computation.root), values(computation.size()) {
  values[root->id].reads = 1;
  for (const Instruction* x : computation.instructions()) {
    const Instruction* guard = values[x->id].guard = is_observed ? nullptr : GuardOf(*x);
    for (int64_t i = 0; i < x->operand_count(); ++i)
      ++values[(i == 0 && guard != nullptr ? guard : x->operand(i))->id].reads;
  }
  const auto defer = [&](const Instruction* x) {
    values[x->id].is_deferred = x->Has(kUpdatesInPlace) && values[x->id].reads == 1;
  };
  for (const Instruction* x : computation.instructions() | std::views::reverse) {
    if (values[x->id].guard != nullptr) std::ranges::for_each(x->operands, defer);
    if (values[x->id].is_deferred) defer(x->operand(0));
  }

  // A tuple holds on to all its elements, so it is taken apart as soon as it is made.
  std::vector<int64_t> time(computation.size());
  for (const Instruction* x : computation.instructions()) {
    time[x->id] = x->Is(Op::kGetTupleElement) && !is_observed ? time[x->operand(0)->id] : x->id;
    const bool is_unread_mask = x->Is(Op::kBroadcast) && values[x->id].reads == 0 && !is_observed;
    if (is_unread_mask) --values[x->operand(0)->id].reads;
    if (!is_unread_mask && !values[x->id].is_deferred) steps.push_back(x);
  }
  std::ranges::stable_sort(steps, {}, [&](const Instruction* x) { return time[x->id]; });
}

}  // namespace hlorun::interpreter
