// Fusions that differ only in their constants get those as operands, and so share one kernel.
#include <absl/container/flat_hash_map.h>

#include "ir/equality.h"
#include "ir/rewrite.h"
#include "passes/passes.h"

namespace hlorun {
namespace {

// Kernels make something of a known index, divisor, exponent or initial value, so those stay.
bool IsOnlyTermOrFactor(const Instruction& x, const std::vector<Operands>& users) {
  return std::ranges::all_of(users[x.id], [&](const Instruction* user) {
    return user->Is(Op::kAdd) || user->Is(Op::kSubtract) || user->Is(Op::kMultiply) ||
           user->Is(Op::kFma) || (user->Is(Op::kBroadcast) && IsOnlyTermOrFactor(*user, users));
  });
}

struct Candidate {
  Instruction* fusion;
  Operands constants;  // that may be hoisted
  size_t hash = 0;     // of all but their values
};

Candidate CandidateOf(Instruction& fusion) {
  Candidate candidate{&fusion};
  const std::vector<Operands> users = fusion.called[0]->Users();
  for (Instruction* x : fusion.called[0]->instructions()) {
    // Hashes are of u32, and indices seldom are.
    const bool is_free = x->IsLiteral() && x->shape.is_scalar() &&
                         (IsFloat(x->type()) || x->type() == Type::kU32) &&
                         IsOnlyTermOrFactor(*x, users);
    if (is_free) candidate.constants.push_back(x);
    candidate.hash =
        absl::HashOf(candidate.hash, is_free ? absl::HashOf(x->type()) : HashOperation(*x));
    for (const Instruction* operand : x->operands)
      candidate.hash = absl::HashOf(candidate.hash, operand->id);
  }
  return candidate;
}

using Hoisted = absl::flat_hash_map<const Instruction*, Operands>;  // by fusion

void AddDifferingConstants(const std::vector<Candidate>& alike, Hoisted& hoisted) {
  for (size_t i = 0; i < alike[0].constants.size(); ++i) {
    const bool differs = std::ranges::any_of(alike, [&](const Candidate& other) {
      return other.constants[i]->literal() != alike[0].constants[i]->literal();
    });
    if (!differs) continue;
    for (const Candidate& each : alike) hoisted[each.fusion].push_back(each.constants[i]);
  }
}

}  // namespace

bool HoistDifferingConstants(Module& module, const PassContext&) {
  absl::flat_hash_map<const Computation*, int64_t> caller_counts;
  for (const Computation* computation : module.Computations()) {
    for (const Instruction* caller : computation->callers()) {
      for (const Computation* callee : caller->called) ++caller_counts[callee];
    }
  }
  // A loop has its small kernels inlined, so only the entry's gain.
  absl::flat_hash_map<std::pair<size_t, size_t>, std::vector<Candidate>> groups;
  for (Instruction* x : module.entry->instructions()) {
    if (!x->Is(Op::kFusion) || caller_counts[x->called[0]] > 1) continue;
    const Candidate candidate = CandidateOf(*x);
    groups[{candidate.hash, candidate.constants.size()}].push_back(candidate);
  }
  Hoisted hoisted;
  for (const auto& [key, alike] : groups) AddDifferingConstants(alike, hoisted);
  if (hoisted.empty()) return false;
  return Rewrite(*module.entry, [&](Builder& outside, Instruction& fusion) -> Instruction* {
    const auto constants = hoisted.find(&fusion);
    if (constants == hoisted.end()) return nullptr;
    Rewrite(*fusion.called[0], [&](Builder& inside, Instruction& x) -> Instruction* {
      if (std::ranges::count(constants->second, &x) == 0) return nullptr;
      fusion.operands.push_back(outside.Constant(x.literal()));
      return inside.Parameter(fusion.operand_count() - 1, x.shape);
    });
    return &fusion;
  });
}

}  // namespace hlorun
