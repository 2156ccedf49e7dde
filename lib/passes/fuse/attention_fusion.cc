// Makes one kernel of each attention, before gemm-rewriter gives its dots away.
#include <map>

#include "passes/fuse/attention.h"
#include "passes/fuse/fusion_group.h"
#include "passes/fuse/kernel_shape.h"
#include "passes/passes.h"

namespace hlorun {
namespace {

// A block goes through all the keys for its queries. With few blocks and many keys, the dots do
// better apart, cut into bands, and their scores are small beside the keys.
bool FillsTheGpu(const Attention& attention) {
  constexpr int64_t kQueriesInBlock = 16, kEnoughBlocks = 128, kKeysForEachBlock = 512,
                    kFewKeys = 2048, kMostKeysOfFewBlocks = 16384;
  const int64_t blocks =
      attention.batch_count() * CeilDiv(attention.query_count(), kQueriesInBlock);
  return blocks >= kEnoughBlocks ||
         attention.key_count() <=
             std::clamp(blocks * kKeysForEachBlock, kFewKeys, kMostKeysOfFewBlocks);
}

class Grouper {
 public:
  Grouper(const Computation& computation, const std::vector<Operands>& users,
          const Attention& attention)
      : computation_(computation), users_(users), attention_(attention) {}

  // Empty if something must read one of its results before another is there.
  std::optional<FusionGroup> Group() && {
    for (Instruction* x : attention_.members) members_[x->id] = x;
    Instruction* sum = attention_.weighted_sum;
    while (sum != computation_.root && users_[sum->id].size() == 1 &&
           users_[sum->id][0]->Is(Op::kTranspose)) {
      sum = users_[sum->id][0];
      members_[sum->id] = sum;
    }
    FusionGroup group;
    int64_t first_reader = computation_.size();
    for (const auto& [id, x] : members_) {
      const auto* reader = std::ranges::find_if(
          users_[id], [&](const Instruction* user) { return !members_.contains(user->id); });
      const bool is_read = reader != users_[id].end();
      if (is_read) first_reader = std::min(first_reader, (*reader)->id);
      if (!is_read && x != computation_.root && x != sum) continue;
      if (x != sum && !attention_.IsOfRow(x)) return std::nullopt;
      group.results.push_back(x);
    }
    if (first_reader < members_.rbegin()->first) return std::nullopt;

    for (const Instruction* x : attention_.members) {
      for (Instruction* operand : x->operands) AddInput(*operand, x->Is(Op::kDot));
    }
    for (const auto& [id, x] : members_) group.members.push_back(x);
    return group;
  }

 private:
  // A factor is read many times, so it is computed here only if that takes no arithmetic. A mask
  // that is as large as one head's scores is not worth storing.
  void AddInput(Instruction& x, bool is_factor) {
    constexpr size_t kMostInstructions = 128;
    const bool is_large =
        x.shape.is_array() && x.shape.size() >= attention_.query_count() * attention_.key_count();
    const bool is_cheap =
        x.Has(kView) || x.Is(Op::kIota) || x.Is(Op::kDynamicSlice) ||
        (is_factor ? x.Is(Op::kConvert) && BitWidth(x.operand(0)->type()) <= BitWidth(x.type())
                   : is_large && x.Has(kElementwise) && !x.Has(kCostly));
    const bool is_wanted = (is_cheap && IsElementalOp(x)) || (x.IsLiteral() && x.shape.is_scalar());
    if (!is_wanted || members_.size() >= kMostInstructions || !members_.emplace(x.id, &x).second)
      return;
    for (Instruction* operand : x.operands) AddInput(*operand, is_factor);
  }

  const Computation& computation_;
  const std::vector<Operands>& users_;
  const Attention& attention_;
  std::map<int64_t, Instruction*> members_;  // by id
};

bool FuseIn(Computation& computation) {
  const std::vector<Operands> users = computation.Users();
  std::vector<bool> is_taken(computation.size());
  std::vector<FusionGroup> groups;
  for (Instruction* x : computation.instructions()) {
    const std::optional<Attention> attention = AttentionFrom(*x, users);
    if (!attention || !FillsTheGpu(*attention) ||
        std::ranges::any_of(attention->members, [&](auto* y) { return is_taken[y->id]; }))
      continue;
    if (std::optional<FusionGroup> group = Grouper(computation, users, *attention).Group()) {
      for (const Instruction* member : attention->members) is_taken[member->id] = true;
      groups.push_back(std::move(*group));
    }
  }
  return ApplyFusionGroups(computation, groups);
}

}  // namespace

bool FuseAttention(Module& module, const PassContext& context) {
  bool changed = false;
  for (Computation* computation : SequentialComputations(module))
    changed |= context.target.has_tensor_cores && FuseIn(*computation);
  return changed;
}

}  // namespace hlorun
