// Sibling reductions become one, whose state is all of theirs. Loads that they have in common are
// then one expression.
#include "codegen/gpu/schedules/associativity.h"
#include "codegen/gpu/schedules/thread_group.h"
#include "codegen/kernel/contraction.h"
#include "codegen/kernel/index.h"
#include "codegen/kernel/row_stages.h"
#include "passes/fuse/kernel_shape.h"

namespace hlorun::codegen::gpu {
namespace {

Formula Merged(Formula first, Formula second) {
  for (const Role role : {Role::kParallel, Role::kReduced}) {
    const Axes axes = first.AxesOf(role);
    second.Substitute(
        Placed({}, second.AxesOf(role), Flatten(*first.pool, VariablesOf(axes), ExtentsOf(axes))));
  }
  Reduction &both = first.reduction.value(), &other = second.reduction.value();
  for (Exprs Reduction::* part :
       {&Reduction::terms, &Reduction::initial, &Reduction::left, &Reduction::right,
        &Reduction::combined, &Reduction::identity, &Reduction::totals})
    both.*part = Join(both.*part, other.*part);
  if (both.identity.size() != both.terms.size()) both.identity.clear();
  both.is_commutative = both.is_commutative && other.is_commutative;
  first.writes = Join(first.writes, second.writes);
  SimplifyAxes(first);
  return first;
}

}  // namespace

void AddSiblings(Routine& routine, const Computation& fused) {
  std::vector<const Instruction*> heroes;
  for (const Instruction* x : fused.instructions()) {
    if (x->Is(Op::kFusion)) heroes.push_back(ShapeOfKernel(*x->called[0]).value().hero);
  }
  // One that threads cannot share would hold the others back.
  std::vector<std::pair<Formula, bool>> passes;  // and whether it is of several
  auto hero = heroes.begin();
  KernelBuilder discarded(*routine.pool);
  ForEachStage(discarded, fused, routine.pool->Index(0), 1, [&](const Formula& stage) {
    const Formula own = MadeRegroupable(stage, **hero++);
    for (auto& [pass, is_merged] : passes) {
      const bool is_shared = IsWorthSharing(own);
      Formula both = Merged(pass, own);
      if (IsWorthSharing(pass) != is_shared || IsWorthSharing(both) != is_shared) continue;
      pass = std::move(both);
      is_merged = true;
      return;
    }
    passes.emplace_back(own, false);
  });
  for (const auto& [pass, is_merged] : passes) {
    const size_t first = routine.kernels.size();
    AddReduction(routine, pass);
    if (is_merged) routine.kernels[first].schedules.emplace_back("siblings");
  }
}

}  // namespace hlorun::codegen::gpu
