// Decides, from the last instruction to the first, which values are stored and which are computed
// inside the kernels that read them. A value is worth computing in place if that happens once, or
// if doing it again costs less than a trip through memory. To tell, each instruction collects its
// *uses*: the kernels that evaluate it, and at which of their indices.
#include <absl/hash/hash.h>

#include "ir/patterns.h"
#include "ir/rewrite.h"
#include "passes/fuse/fusion_group.h"
#include "passes/fuse/kernel_shape.h"
#include "passes/fuse/tensor_products.h"
#include "passes/passes.h"

namespace hlorun {
namespace {

struct Use {
  static constexpr size_t kOwnIndex = 0;  // the position of the element that the kernel is storing

  int64_t group;
  size_t index = kOwnIndex;  // equal for uses that provably read the same element
  bool repeated = false;     // each element is read several times

  bool is_one_to_one() const { return index == kOwnIndex && !repeated; }
  auto operator<=>(const Use&) const = default;
};

// What it takes to compute a value again from arrays that are stored in any case.
struct Recomputation {
  int64_t ops = 0;
  int64_t bytes_read = 0;
};

bool IsSlowScatter(const Instruction& x, const FusionCosts& costs) {
  if (!x.Is(Op::kScatter)) return false;
  const Instruction& updates = *x.operands.back();
  return updates.shape.size() >= costs.fewest_slow_updates &&
         Product(Pick(updates.dims(), x.attrs<ScatterAttrs>().dims.window_dims)) == 1;
}

bool RepeatsOperand(const Instruction& x, int64_t i, const Target& target) {
  const int64_t size = x.operand(i)->shape.size();
  switch (x.op) {
    case Op::kDot: {
      const DotSide own(x, i), other(x, 1 - i);
      const int64_t reads = other.SizeOf(other.free);
      const bool is_thin =
          reads <= target.most_thin_rows && own.SizeOf(own.free) >= target.shortest_thin_axis;
      return reads > 1 && !is_thin && !(target.has_tensor_cores && WideFactorOf(x) == i);
    }
    case Op::kConvolution: return true;
    case Op::kReduceWindow:
      return x.shape.Leaves()[0]->size() * Product(WindowSizes(x.attrs<WindowAttrs>().window)) >
             size;
    case Op::kScatter: return size < x.operands.back()->shape.size();
    // The operand is evaluated under the padding too.
    case Op::kPad: return i == 1 || 2 * x.shape.size() > 3 * size;
    default: return x.Has(kElemental) && x.shape.size() > size;
  }
}

// Costs no more than loading its result would.
bool IsFree(const Instruction& x) {
  const bool widens = x.Is(Op::kConvert) && BitWidth(x.type()) >= BitWidth(x.operand(0)->type()) &&
                      (x.operand(0)->type() == Type::kBF16 || x.operand(0)->type() == Type::kF16 ||
                       IsInteger(x.operand(0)->type()));
  return x.Has(kView) || x.Is(Op::kIota) || x.Is(Op::kDynamicSlice) || widens;
}

class Planner {
 public:
  Planner(const Computation& computation, const Target& target)
      : computation_(computation),
        target_(target),
        costs_(target.fusion),
        uses_(computation.size()),
        needed_by_(computation.size(), kNever) {
    EstimateRecomputation();
    needed_by_[computation.root->id] = computation.size();
    for (Instruction* x : computation.instructions() | std::views::reverse) Place(*x);
  }

  std::vector<FusionGroup> Groups() && {
    std::vector<FusionGroup> groups;
    for (Group& group : groups_) {
      std::ranges::reverse(group.members);
      std::ranges::reverse(group.results);
      groups.push_back(std::move(group));
    }
    return groups;
  }

 private:
  static constexpr int64_t kNever = INT64_MAX;

  struct Group : FusionGroup {
    bool has_hero = false;
    int64_t evaluations = 0;  // of a member at an index, each of which is more code
    int64_t position() const { return results[0]->id; }
  };

  void EstimateRecomputation() {
    const std::vector<Operands> users = computation_.Users();
    for (const Instruction* x : computation_.instructions()) {
      Recomputation cost{.ops = IsFree(*x) ? 0 : 1};
      for (const Instruction* operand : x->operands) {
        // A broadcast reads next to nothing.
        if (operand->shape.size() < x->shape.size() && !x->Is(Op::kPad)) continue;
        cost.ops += recomputation_[operand->id].ops;
        cost.bytes_read = CappedSum(
            cost.bytes_read, recomputation_[operand->id].bytes_read /
                                 std::max<int64_t>(1, operand->shape.size() /
                                                          std::max<int64_t>(x->shape.size(), 1)));
      }
      // What follows a hero's only use is better done there, once, as its epilogue.
      const bool starts_epilogue = TakesEpilogue(*x) && users[x->id].size() == 1;
      if (!IsElementalOp(*x) && !starts_epilogue) {
        cost = {0, x->IsLiteral() && x->shape.is_scalar() ? 0 : x->shape.bytes()};
      } else if (starts_epilogue || x->Has(kCostly) || x->Is(Op::kGather) ||
                 cost.ops > costs_.most_recomputed_ops) {
        cost = {costs_.most_recomputed_ops + 1, 0};
      }
      recomputation_.push_back(cost);
    }
  }

  bool CanInline(const Instruction& x) const {
    return IsElementalOp(x) || (x.Is(Op::kConcatenate) && IsHeroOp(x) &&
                                x.operand_count() <= costs_.most_inlined_pieces);
  }

  bool IsWorthInlining(const Instruction& x, const std::vector<Use>& uses) const {
    if (IsFree(x) || AsRoll(x)) return true;
    if (needed_by_[x.id] != kNever) return false;
    if (x.Is(Op::kConcatenate)) return uses.size() == 1 && !uses[0].repeated;
    const Recomputation& cost = recomputation_[x.id];
    const bool is_cheap = cost.ops <= costs_.most_recomputed_ops;
    if (x.shape.size() == 1) {  // computed once a kernel, outside its loops
      return is_cheap || (uses.front().group == uses.back().group && uses.back().is_one_to_one()) ||
             (uses.size() == 1 && !x.Has(kCostly));
    }
    // A comparison of positions, such as a causal mask, takes less time than a load.
    if (x.type() == Type::kPred && cost.bytes_read == 0 && cost.ops <= costs_.most_mask_ops)
      return true;
    if (std::ranges::any_of(uses, &Use::repeated)) return false;
    return uses.size() == 1 || (is_cheap && cost.bytes_read <= x.shape.bytes());
  }

  // The first kernel to read `x`, if it can also compute it, and store it for any later readers.
  std::optional<int64_t> HostGroup(const Instruction& x, const std::vector<Use>& uses) const {
    if (uses.empty() || (IsHeroOp(x) && !TakesEpilogue(x))) return std::nullopt;
    const int64_t first = uses.back().group;  // groups are made from last to first
    const Group& group = groups_[first];
    const bool fits = std::ranges::all_of(
        uses, [&](const Use& use) { return use.group != first || use.is_one_to_one(); });
    if (!fits || needed_by_[x.id] <= group.position() || !HasRoom(first) ||
        (IsHeroOp(x) && group.has_hero)) {
      return std::nullopt;
    }
    return first;
  }

  bool HasRoom(int64_t group) const {
    return std::ssize(groups_[group].members) < kLargestKernel &&
           groups_[group].evaluations < 2 * kLargestKernel;
  }

  void Place(Instruction& x) {
    std::vector<Use> uses = std::move(uses_[x.id]);
    std::ranges::sort(uses);
    uses.erase(std::unique(uses.begin(), uses.end()), uses.end());
    if (x.IsLiteral() && x.shape.is_scalar()) return Evaluate(x, uses);
    if (!IsElementalOp(x) && !IsHeroOp(x)) return StoreOperands(x);

    const bool has_room =
        std::ranges::all_of(uses, [&](const Use& use) { return HasRoom(use.group); });
    std::vector<Use> evaluated;
    if (!uses.empty() && has_room && CanInline(x) && IsWorthInlining(x, uses))
      evaluated = std::exchange(uses, {});
    if (uses.empty() && needed_by_[x.id] == kNever) return Evaluate(x, evaluated);

    if (x.Is(Op::kReshape)) {
      StoreOperands(x);  // and the stored reshape is just another name for that buffer
    } else if (const std::optional<int64_t> host = HostGroup(x, uses)) {
      if (uses.size() > 1 || needed_by_[x.id] != kNever) groups_[*host].results.push_back(&x);
      evaluated.push_back({*host});
    } else {
      evaluated.push_back({std::ssize(groups_)});
      groups_.emplace_back().results = {&x};
    }
    Evaluate(x, evaluated);
  }

  void StoreOperands(const Instruction& x) {
    for (const Instruction* operand : x.operands) NeedStored(*operand, x.id);
  }

  void NeedStored(const Instruction& x, int64_t position) {
    needed_by_[x.id] = std::min(needed_by_[x.id], position);
  }

  // Whether computing `x` inside a kernel could lead to a load from `array`.
  bool MayLoad(const Instruction& x, const Instruction& array, int64_t& budget) const {
    if (&x == &array || --budget < 0) return true;
    return x.id > array.id && (x.Has(kElemental) || CanInline(x)) &&
           std::ranges::any_of(x.operands,
                               [&](auto* operand) { return MayLoad(*operand, array, budget); });
  }

  // An update that read the array it overwrites would force a copy of that whole array.
  bool MustStoreOperand(const Instruction& x, int64_t i) const {
    for (int64_t updated = 0; updated < UpdatedOperandCount(x); ++updated) {
      int64_t budget = kLargestKernel;
      if (i == updated || MayLoad(*x.operand(i), *x.operand(updated), budget)) return true;
    }
    return false;
  }

  void Evaluate(Instruction& x, const std::vector<Use>& uses) {
    for (const Use& use : uses) {
      Group& group = groups_[use.group];
      if (group.members.empty() || group.members.back() != &x) group.members.push_back(&x);
      ++group.evaluations;
      // Such a concatenation computes all its pieces at every position.
      const bool is_inner_concatenation = x.Is(Op::kConcatenate) && group.results[0] != &x;
      group.has_hero = group.has_hero || (IsHeroOp(x) && !is_inner_concatenation);
      for (int64_t i = 0; i < x.operand_count(); ++i) {
        const Instruction& operand = *x.operand(i);
        if (MustStoreOperand(x, i) ||
            (is_inner_concatenation && !IsFree(operand) &&
             recomputation_[operand.id].ops > costs_.most_recomputed_ops)) {
          NeedStored(operand, group.position());
        } else if (ReadsSamePosition(x, operand)) {
          uses_[operand.id].push_back(use);
        } else if (operand.shape.size() == 1) {
          uses_[operand.id].push_back({use.group, 1, true});
        } else {
          uses_[operand.id].push_back(
              {use.group, absl::HashOf(use.index, x.id, i) | 1,
               use.repeated || RepeatsOperand(x, i, target_) || IsSlowScatter(x, costs_)});
        }
      }
    }
  }

  const Computation& computation_;
  const Target& target_;
  const FusionCosts& costs_;
  std::vector<Group> groups_;
  // By instruction:
  std::vector<std::vector<Use>> uses_;
  std::vector<int64_t> needed_by_;  // the first position that reads it from memory in any case
  std::vector<Recomputation> recomputation_;
};

}  // namespace

bool Fuse(Module& module, const PassContext& context) {
  bool changed = false;
  for (Computation* computation : SequentialComputations(module)) {
    changed |= RemoveDeadInstructions(*computation);
    changed |= ApplyFusionGroups(*computation, Planner(*computation, context.target).Groups());
  }
  return changed;
}

}  // namespace hlorun
