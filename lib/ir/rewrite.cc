#include "ir/rewrite.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

namespace hlorun {

bool Rewrite(Computation& computation, RewriteRule rule) {
  absl::flat_hash_map<const Instruction*, Instruction*> replacements;
  const auto current = [&](Instruction* instruction) {
    const auto found = replacements.find(instruction);
    return found == replacements.end() ? instruction : found->second;
  };
  bool changed = false;
  std::vector<std::unique_ptr<Instruction>> originals = computation.TakeInstructions();
  for (size_t position = 0; position < originals.size(); ++position) {
    // A large computation does not fit in the cache.
    constexpr size_t kAhead = 16;
    const Instruction& soon = *originals[std::min(position + kAhead, originals.size() - 1)];
    __builtin_prefetch(&soon.operands);
    __builtin_prefetch(&soon.control_predecessors);

    std::unique_ptr<Instruction>& instruction = originals[position];
    Builder builder(computation, *instruction);
    for (int64_t i = 0; i < instruction->operand_count(); ++i) {
      builder.Connect(*instruction, i, current(instruction->operand(i)));
    }
    for (Instruction*& earlier : instruction->control_predecessors) earlier = current(earlier);

    Instruction* result = rule(builder, *instruction);
    changed = changed || result != nullptr;
    if (result == nullptr || result == instruction.get()) {
      computation.Append(std::move(instruction));
    } else {
      replacements[instruction.get()] = result;
    }
  }
  computation.root = current(computation.root);
  if (changed || computation.size() != std::ssize(originals)) RemoveDeadInstructions(computation);
  return changed;
}

bool Rewrite(Module& module, RewriteRule rule) {
  bool changed = false;
  for (Computation* computation : module.CalledComputations())
    changed |= Rewrite(*computation, rule);
  if (changed) module.RemoveUncalledComputations();
  return changed;
}

// Only computations that will remain are rewritten. Otherwise a chain of calls would be copied once
// for each of its links.
bool InlineEvery(Op op, Module& module) {
  const std::vector<Computation*> computations = module.CalledComputations();
  absl::flat_hash_set<const Computation*> remaining = {module.entry};
  bool is_present = false;
  for (const Computation* computation : computations) {
    for (const Instruction* x : computation->callers()) {
      is_present = is_present || x->Is(op);
      if (!x->Is(op)) remaining.insert(x->called.begin(), x->called.end());
    }
  }
  if (!is_present) return false;
  for (Computation* computation : computations) {
    if (!remaining.contains(computation)) continue;
    Rewrite(*computation, [&](Builder& b, Instruction& x) {
      return x.Is(op) ? b.Inline(*x.called[0], x.operands, op) : nullptr;
    });
  }
  module.RemoveUncalledComputations();
  return true;
}

bool RemoveDeadInstructions(Computation& computation) {
  std::vector<bool> live(computation.size());
  live[computation.root->id] = true;
  for (const Instruction* instruction : computation.instructions() | std::views::reverse) {
    if (instruction->Is(Op::kParameter) || instruction->HasSideEffect()) {
      live[instruction->id] = true;
    }
    if (!live[instruction->id]) continue;
    for (const Instruction* operand : instruction->operands) live[operand->id] = true;
  }
  if (std::ranges::count(live, false) == 0) return false;

  for (Instruction* instruction : computation.instructions()) {
    std::erase_if(instruction->control_predecessors, [&](auto* x) { return !live[x->id]; });
  }
  for (std::unique_ptr<Instruction>& instruction : computation.TakeInstructions()) {
    if (live[instruction->id]) computation.Append(std::move(instruction));
  }
  return true;
}

}  // namespace hlorun
