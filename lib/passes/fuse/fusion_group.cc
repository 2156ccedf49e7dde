#include "passes/fuse/fusion_group.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "ir/rewrite.h"
#include "passes/fuse/kernel_shape.h"

namespace hlorun {
namespace {

// The computation's order of the members depends on who else uses them. This order does not, so
// fusions that compute the same are equal. The stages of a row kernel keep theirs.
Operands InOrderOfUse(const FusionGroup& group) {
  if (std::ranges::any_of(group.members, [](const Instruction* x) { return x->Is(Op::kFusion); }))
    return group.members;
  absl::flat_hash_set<const Instruction*> left(group.members.begin(), group.members.end());
  Operands order;
  const auto visit = [&](const auto& self, Instruction* x) -> void {
    if (left.erase(x) == 0) return;
    for (Instruction* operand : x->operands) self(self, operand);
    order.push_back(x);
  };
  for (Instruction* result : group.results) visit(visit, result);
  return order;
}

// Copies the members into a computation of their own, and lists the values that they read.
Computation* Outline(Module& module, const FusionGroup& group, Operands& inputs) {
  const Instruction& last = *group.results.back();
  Computation* fused = module.AddComputation("fused_" + last.name);
  absl::flat_hash_map<const Instruction*, Instruction*> inner;
  for (const Instruction* member : InOrderOfUse(group)) {
    Operands operands;
    for (Instruction* operand : member->operands) {
      // What is updated in place gets a parameter to itself, even if the kernel also reads it.
      const bool is_updated = std::ssize(operands) < UpdatedOperandCount(*member);
      Instruction* value = is_updated ? nullptr : inner[operand];
      if (value == nullptr) {
        value = Builder(*fused, *operand).Parameter(std::ssize(inputs), operand->shape);
        inputs.push_back(operand);
        if (!is_updated) inner[operand] = value;
      }
      operands.push_back(value);
    }
    inner[member] = Builder(*fused, *member).Clone(*member, operands);
  }
  Operands results;
  for (const Instruction* result : group.results) results.push_back(inner.at(result));
  fused->root = Builder(*fused, last).TupleUnlessSingle(results);
  return fused;
}

FusionKind KindOf(const FusionGroup& group) {
  for (const Instruction* member : group.members) {
    if (member->Is(Op::kFusion)) return FusionKind::kCustom;
    if (member->Has(kReduces))
      return member->Has(kApplies) ? FusionKind::kInput : FusionKind::kOutput;
  }
  return FusionKind::kLoop;
}

}  // namespace

bool ApplyFusionGroups(Computation& computation, const std::vector<FusionGroup>& groups) {
  if (groups.empty()) return false;
  struct Outlined {
    const FusionGroup* group;
    Computation* fused;
    Operands inputs;
  };
  absl::flat_hash_map<const Instruction*, Outlined> at_last_result;
  for (const FusionGroup& group : groups) {
    Outlined& outlined = at_last_result[group.results.back()];
    outlined.group = &group;
    outlined.fused = Outline(computation.module(), group, outlined.inputs);
  }

  // The originals stay in place, and whatever no longer reads them lets them die.
  absl::flat_hash_map<const Instruction*, Instruction*> stored;
  const auto redirect = [&](Instruction* value) {
    return stored.contains(value) ? stored[value] : value;
  };
  Rewrite(computation, [&](Builder& b, Instruction& x) -> Instruction* {
    for (int64_t i = 0; i < x.operand_count(); ++i) b.Connect(x, i, redirect(x.operand(i)));
    if (const auto found = at_last_result.find(&x); found != at_last_result.end()) {
      auto& [group, fused, inputs] = found->second;
      std::ranges::transform(inputs, inputs.begin(), redirect);
      Instruction* fusion = b.Make(Op::kFusion, inputs, FusionAttrs{KindOf(*group)}, {}, {fused});
      for (int64_t i = 0; i < std::ssize(group->results); ++i) {
        stored[group->results[i]] = group->results.size() == 1 ? fusion : b.Element(fusion, i);
      }
      computation.root = redirect(computation.root);
    }
    return &x;
  });
  return true;
}

}  // namespace hlorun
