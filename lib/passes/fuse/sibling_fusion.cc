// Joins the fusions of sibling reductions, after moving them next to each other.
#include <absl/container/flat_hash_set.h>

#include "passes/fuse/fusion_group.h"
#include "passes/fuse/kernel_shape.h"
#include "passes/fuse/siblings.h"
#include "passes/passes.h"

namespace hlorun {
namespace {

// Finds the siblings of the first of `order`. What lies between them goes after them if it needs
// one, and else before. Returns them, and how much of `order` they spanned.
std::pair<Operands, size_t> GatherSiblings(std::span<Instruction*> order) {
  constexpr size_t kMostSiblings = 4, kFarthest = 128;
  Operands siblings = {order[0]};
  absl::flat_hash_set<const Instruction*> later = {order[0]};
  const auto is_later = [&](const Instruction* x) { return later.contains(x); };
  size_t end = 1;
  for (size_t i = 1; i < std::min(order.size(), kFarthest) && siblings.size() < kMostSiblings &&
                     !order[i]->HasSideEffect() && order[i]->control_predecessors.empty();
       ++i) {
    if (std::ranges::none_of(order[i]->operands, is_later)) {
      if (!ShareAPass(*order[0], *order[i])) continue;
      siblings.push_back(order[i]);
      end = i + 1;
    }
    later.insert(order[i]);
  }
  std::ranges::stable_sort(order.first(end), {}, [&](const Instruction* x) {
    return !is_later(x) ? 0 : std::ranges::count(siblings, x) > 0 ? 1 : 2;
  });
  return {siblings, end};
}

bool FuseIn(Computation& computation) {
  const auto instructions = computation.instructions();
  std::vector<Instruction*> order(instructions.begin(), instructions.end());
  std::vector<FusionGroup> groups;
  for (size_t i = 0; i < order.size(); ++i) {
    if (!order[i]->Is(Op::kFusion) || order[i]->attrs<FusionAttrs>().kind != FusionKind::kInput)
      continue;
    const auto [siblings, length] = GatherSiblings(std::span(order).subspan(i));
    if (siblings.size() > 1) groups.push_back({siblings, siblings});
    i += length - 1;
  }
  if (groups.empty()) return false;
  std::vector<std::unique_ptr<Instruction>> owned = computation.TakeInstructions();
  for (const Instruction* x : order) computation.Append(std::move(owned[x->id]));
  return ApplyFusionGroups(computation, groups);
}

}  // namespace

bool FuseSiblings(Module& module, const PassContext& context) {
  if (!context.target.fuses_siblings) return false;
  // One sweep leaves those that lie between other siblings.
  constexpr int kMostSweeps = 3;
  bool changed = false;
  for (Computation* computation : SequentialComputations(module)) {
    for (int sweep = 0; sweep < kMostSweeps && FuseIn(*computation); ++sweep) changed = true;
  }
  return changed;
}

}  // namespace hlorun
