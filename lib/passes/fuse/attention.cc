#include "passes/fuse/attention.h"

#include <map>

#include "ir/patterns.h"
#include "passes/fuse/kernel_shape.h"

namespace hlorun {
namespace {

// A warp keeps its queries, and its sums of values, in registers.
constexpr int64_t kLargestHead = 256;
constexpr int64_t kFewestKeys = 16;
constexpr size_t kMostMembers = 64;

class Matcher {
 public:
  Matcher(Attention start, const std::vector<Operands>& users)
      : found_(std::move(start)), users_(users) {}

  std::optional<Attention> Match() && {
    FollowScores();
    if (found_.weighted_sum == nullptr || !Include(found_.weighted_sum) ||
        found_.head_size() > kLargestHead)
      return std::nullopt;
    absl::erase_if(found_.orders,
                   [&](const auto& entry) { return !members_.contains(entry.first->id); });
    for (const auto& [id, member] : members_) found_.members.push_back(member);
    return std::move(found_);
  }

 private:
  // Finds the order of all that can be computed a row at a time, which may be more than is needed.
  void FollowScores() {
    std::map<int64_t, Instruction*> pending = {{found_.scores->id, found_.scores}};
    while (!pending.empty() && found_.orders.size() < kMostMembers) {
      Instruction* x = pending.extract(pending.begin()).mapped();
      if (x != found_.scores && x->Is(Op::kDot)) {
        if (found_.weighted_sum == nullptr) TryAsWeightedSum(*x);
      } else if (const std::optional<Dims> order = OrderOf(*x)) {
        found_.orders[x] = *order;
        for (Instruction* user : users_[x->id]) pending[user->id] = user;
      }
    }
  }

  // What `dimensions` of a followed value run through. Empty if one splits a dimension of scores.
  std::optional<Dims> OrderAlong(const Instruction& x, const Dims& dimensions) const {
    const Dims& order = found_.orders.at(&x);
    std::vector<Dims> runs;
    for (size_t next = 0; const int64_t size : x.dims()) {
      Dims& run = runs.emplace_back();
      while (Product(Pick(found_.scores->dims(), run)) < size) run.push_back(order[next++]);
      if (Product(Pick(found_.scores->dims(), run)) != size) return std::nullopt;
    }
    Dims along;
    for (const int64_t d : dimensions) along = Join(std::move(along), runs[d]);
    return along;
  }

  std::optional<Dims> OrderOf(const Instruction& x) const {
    if (&x == found_.scores) {
      Dims order = Sequence(x.rank());
      order.erase(
          std::remove_if(order.begin(), order.end(), [&](int64_t d) { return x.dims()[d] == 1; }),
          order.end());
      return order;
    }
    if (x.Is(Op::kReduce)) return OrderOfReduction(x);
    if (!IsElementalOp(x)) return std::nullopt;
    if (x.Is(Op::kTranspose)) return OrderAlong(*x.operand(0), x.dimensions());
    if (x.Is(Op::kBroadcast)) return OrderOfBroadcast(x);
    std::optional<Dims> order;
    for (const Instruction* operand : x.operands) {
      const auto own = found_.orders.find(operand);
      if (own == found_.orders.end()) continue;
      if (!ReadsSamePosition(x, *operand) || (order && *order != own->second)) return std::nullopt;
      order = own->second;
    }
    return order;
  }

  std::optional<Dims> OrderOfReduction(const Instruction& x) const {
    const std::optional<Op> op = CombinerOp(*x.called[0]);
    const Instruction& terms = *x.operand(0);
    if (!IsHeroOp(x) || (op != Op::kAdd && op != Op::kMaximum && op != Op::kMinimum) ||
        !IsFloat(x.type()) || WorkingType(x.type()) != Type::kF32 || !IdentityOf(*op, x.type()) ||
        found_.orders.contains(x.operand(1)) ||
        OrderAlong(terms, x.dimensions()) != Dims{found_.key_dimension})
      return std::nullopt;
    return OrderAlong(terms, OtherDims(terms.rank(), x.dimensions()));
  }

  // It may repeat a row's value along the keys, and nothing else.
  std::optional<Dims> OrderOfBroadcast(const Instruction& x) const {
    const Instruction& operand = *x.operand(0);
    Dims order;
    bool has_keys = !found_.IsOfRow(&operand);
    for (int64_t d = 0; d < x.rank(); ++d) {
      const int64_t source = PositionOf(x.dimensions(), d);
      if (source < operand.rank() && operand.dims()[source] > 1) {
        const std::optional<Dims> run = OrderAlong(operand, {source});
        if (!run) return std::nullopt;
        order = Join(std::move(order), *run);
      } else if (x.dims()[d] > 1) {
        if (x.dims()[d] != found_.key_count() || std::exchange(has_keys, true)) return std::nullopt;
        order.push_back(found_.key_dimension);
      }
    }
    return order;
  }

  // All queries of one batch must share the values, as they share the keys.
  void TryAsWeightedSum(Instruction& dot) {
    const int64_t operand = found_.orders.contains(dot.operand(0)) ? 0 : 1;
    const DotSide weights(dot, operand);
    const std::optional<Dims> batch = OrderAlong(*weights.array, weights.batch);
    const auto is_batch = [&](int64_t d) { return d < std::ssize(found_.keys().batch); };
    if (TensorCoreType(dot) && !found_.orders.contains(dot.operand(1 - operand)) && batch &&
        std::ranges::all_of(*batch, is_batch) &&
        OrderAlong(*weights.array, weights.contracted) == Dims{found_.key_dimension}) {
      found_.weighted_sum = &dot;
      found_.weights_operand = operand;
    }
  }

  // With what it is made of, and with all readers of whatever is as large as the scores.
  bool Include(Instruction* x) {
    if (!members_.emplace(x->id, x).second) return true;
    for (Instruction* operand : x->operands) {
      if (operand == found_.weighted_sum) return false;
      if (found_.orders.contains(operand) && !Include(operand)) return false;
    }
    if (x == found_.weighted_sum || found_.IsOfRow(x)) return true;
    return found_.orders.contains(x) && !users_[x->id].empty() &&
           std::ranges::all_of(users_[x->id], [&](Instruction* user) { return Include(user); });
  }

  Attention found_;
  const std::vector<Operands>& users_;
  std::map<int64_t, Instruction*> members_;  // by id
};

}  // namespace

std::optional<Attention> AttentionFrom(Instruction& dot, const std::vector<Operands>& users) {
  if (!dot.Is(Op::kDot) || !TensorCoreType(dot)) return std::nullopt;
  for (const int64_t query_operand : {0, 1}) {
    const DotSide keys(dot, 1 - query_operand);
    for (const int64_t d : keys.free_in_result) {
      if (dot.dims()[d] != keys.SizeOf(keys.free) || dot.dims()[d] < kFewestKeys) continue;
      const Attention start{.scores = &dot, .query_operand = query_operand, .key_dimension = d};
      if (std::optional<Attention> found = Matcher(start, users).Match()) return found;
    }
  }
  return std::nullopt;
}

std::optional<Attention> AttentionOfKernel(const Computation& fused) {
  const auto instructions = fused.instructions();
  const auto dot = std::ranges::find(instructions, Op::kDot, &Instruction::op);
  if (dot == instructions.end() || fused.size() > kLargestKernel || IsEvaluatedTooOften(fused))
    return std::nullopt;
  std::optional<Attention> attention = AttentionFrom(**dot, fused.Users());
  if (!attention) return std::nullopt;

  enum class Part : uint8_t { kInput, kMember, kSum };
  std::vector<Part> parts(fused.size());
  for (const Instruction* member : attention->members) parts[member->id] = Part::kMember;
  parts[attention->weighted_sum->id] = Part::kSum;
  for (const Instruction* x : instructions) {
    const auto reads = [&](Part part) {
      return std::ranges::any_of(x->operands, [&](auto* y) { return parts[y->id] == part; });
    };
    if (x == fused.root && x->Is(Op::kTuple)) continue;
    if (reads(Part::kSum)) {
      if (!x->Is(Op::kTranspose) && !x->Is(Op::kReshape)) return std::nullopt;
      parts[x->id] = Part::kSum;
    } else if (parts[x->id] == Part::kInput && (reads(Part::kMember) || !IsInnerOp(*x))) {
      return std::nullopt;
    }
  }
  const Operands results = fused.root->Is(Op::kTuple) ? fused.root->operands : Operands{fused.root};
  const bool fits = std::ranges::all_of(results, [&](const Instruction* x) {
    return parts[x->id] == Part::kSum || attention->IsOfRow(x);
  });
  return fits ? attention : std::nullopt;
}

}  // namespace hlorun
