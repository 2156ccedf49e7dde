#include <absl/container/flat_hash_set.h>

#include "ir/equality.h"
#include "ir/rewrite.h"
#include "passes/passes.h"

namespace hlorun {
namespace {

constexpr int64_t kLargestComparedCallee = 16;

struct HashInstruction {
  size_t operator()(const Instruction* x) const {
    return absl::HashOf(HashOperation(*x), x->operands);
  }
};

struct SameValue {
  bool operator()(const Instruction* a, const Instruction* b) const {
    return a->operands == b->operands && SameOperation(*a, *b, kLargestComparedCallee);
  }
};

bool CanMerge(const Instruction& x) {
  return !x.Is(Op::kParameter) && !x.HasSideEffect() && !x.Has(kCollective) &&
         x.control_predecessors.empty() && (!x.Is(Op::kConstant) || x.IsLiteral());
}

}  // namespace

bool EliminateCommonSubexpressions(Module& module, const PassContext&) {
  bool changed = false;
  for (Computation* computation : module.CalledComputations()) {
    absl::flat_hash_set<Instruction*, HashInstruction, SameValue> seen;
    seen.reserve(computation->size());
    changed |= Rewrite(*computation, [&](Builder&, Instruction& x) -> Instruction* {
      if (!CanMerge(x)) return nullptr;
      const auto [first, is_new] = seen.insert(&x);
      return is_new ? nullptr : *first;
    });
  }
  return changed;
}

}  // namespace hlorun
