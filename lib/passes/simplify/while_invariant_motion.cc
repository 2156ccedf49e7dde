// Hoisted values join the loop's state. They cannot fail, so computing one for a loop that then
// makes no trip is harmless.
#include "ir/rewrite.h"
#include "passes/passes.h"

namespace hlorun {
namespace {

// For each instruction of a loop body, whether it is the same on every trip.
std::vector<bool> FindInvariants(const Computation& body) {
  std::vector<bool> invariant(body.size());
  for (const Instruction* x : body.instructions()) {
    if (x->Is(Op::kGetTupleElement) && x->operand(0)->Is(Op::kParameter)) {
      invariant[x->id] = body.root->operand(x->tuple_index()) == x;
    } else {
      invariant[x->id] =
          !x->Is(Op::kParameter) && !x->HasSideEffect() && !x->Has(kCollective) && !MayFail(*x) &&
          std::ranges::all_of(x->operands, [&](auto* operand) { return invariant[operand->id]; });
    }
  }
  return invariant;
}

// Cheap ops stay, since they fuse into their users for less than it costs to load their result.
bool IsWorthHoisting(const Instruction& x) {
  return x.shape.is_array() && (x.Has(kCostly) || x.Has(kApproximate) || x.Is(Op::kSort) ||
                                x.Is(Op::kScatter) || x.Is(Op::kConcatenate));
}

// Copies `body` by way of `b`: `replace` gives a value for an instruction, or null to have it
// cloned.
std::vector<Instruction*> CopyBody(Builder& b, const Computation& body, const auto& is_wanted,
                                   const auto& replace) {
  std::vector<Instruction*> copies(body.size());
  for (const Instruction* x : body.instructions()) {
    if (!is_wanted(*x)) continue;
    copies[x->id] = replace(*x);
    if (copies[x->id] != nullptr) continue;
    Operands operands;
    for (const Instruction* operand : x->operands) operands.push_back(copies[operand->id]);
    copies[x->id] = b.Clone(*x, operands);
  }
  return copies;
}

Instruction* Hoist(Builder& outer, Instruction& loop) {
  if (!loop.Is(Op::kWhile) || !loop.called[kLoopBody]->root->Is(Op::kTuple)) return nullptr;
  const Computation &condition = *loop.called[kLoopCondition], &body = *loop.called[kLoopBody];
  const std::vector<bool> invariant = FindInvariants(body);
  Dims hoisted;
  for (const Instruction* x : body.instructions()) {
    if (invariant[x->id] && IsWorthHoisting(*x)) hoisted.push_back(x->id);
  }
  if (hoisted.empty()) return nullptr;

  const std::vector<Instruction*> before = CopyBody(
      outer, body, [&](const Instruction& x) { return invariant[x.id] || x.Is(Op::kParameter); },
      [&](const Instruction& x) { return x.Is(Op::kParameter) ? loop.operand(0) : nullptr; });
  Operands initial = outer.Elements(loop.operand(0));
  const int64_t old_size = std::ssize(initial);
  for (const int64_t id : hoisted) initial.push_back(before[id]);
  const auto old_state = [&](Builder& b, Instruction* state) {
    return b.Tuple(Pick(b.Elements(state), Sequence(old_size)));
  };

  Instruction* start = outer.Tuple(initial);
  Instruction* widened = outer.Clone(loop, {start}, start->shape);
  widened->called[kLoopCondition] =
      outer.Subcomputation(condition.name, {start->shape}, [&](Builder& b, const Operands& state) {
        return b.Inline(condition, {old_state(b, state[0])});
      });
  widened->called[kLoopBody] =
      outer.Subcomputation(body.name, {start->shape}, [&](Builder& b, const Operands& state) {
        const Operands extra = Pick(b.Elements(state[0]), Sequence(std::ssize(hoisted), old_size));
        const std::vector<Instruction*> copies = CopyBody(
            b, body, [](const Instruction&) { return true; },
            [&](const Instruction& x) -> Instruction* {
              if (x.Is(Op::kParameter)) return old_state(b, state[0]);
              return Contains(hoisted, x.id) ? extra[PositionOf(hoisted, x.id)] : nullptr;
            });
        return b.Tuple(Join(copies[body.root->id]->operands, extra));
      });
  return old_state(outer, widened);
}

}  // namespace

bool HoistLoopInvariants(Module& module, const PassContext& context) {
  const bool changed = Rewrite(module, Hoist);
  if (changed) EliminateDeadCode(module, context);
  return changed;
}

}  // namespace hlorun
