// Gathers kernels into row kernels. A group stays open until something outside it reads one of its
// values, so it can always take the place of its last member.
#include "passes/fuse/fusion_group.h"
#include "passes/fuse/kernel_shape.h"
#include "passes/fuse/row_kernel.h"
#include "passes/passes.h"

namespace hlorun {
namespace {

class RowGrouper {
 public:
  RowGrouper(const Computation& computation, const RowLimits& limits)
      : computation_(computation), limits_(limits), group_of_(computation.size(), kNone) {
    for (Instruction* x : computation.instructions()) Place(*x);
  }

  std::vector<FusionGroup> Groups() && {
    const std::vector<Operands> users = computation_.Users();
    std::vector<FusionGroup> chosen;
    for (Group& group : groups_) {
      if (group.stages < 2 || group.bytes + group.bytes_read < limits_.fewest_bytes) continue;
      std::ranges::sort(group.members, {}, &Instruction::id);
      FusionGroup& fusion = chosen.emplace_back(FusionGroup{group.members});
      std::ranges::copy_if(group.members, std::back_inserter(fusion.results),
                           [&](const Instruction* x) {
                             const auto is_outside = [&](const Instruction* user) {
                               return group_of_[user->id] != group_of_[x->id];
                             };
                             return x == computation_.root || x == group.members.back() ||
                                    std::ranges::any_of(users[x->id], is_outside);
                           });
    }
    return chosen;
  }

 private:
  static constexpr int64_t kNone = -1;
  static constexpr int64_t kMostStages = 12;

  struct Group {
    Operands members;
    int64_t stages = 0, rows = 0, bytes = 0, bytes_read = 0, points = 0;
    bool is_open = true;
  };

  void Place(Instruction& x) {
    Dims sources;
    std::vector<bool> is_inside;
    int64_t bytes_read = 0;
    for (const Instruction* operand : x.operands) {
      const int64_t group = group_of_[operand->id];
      is_inside.push_back(group != kNone && groups_[group].is_open);
      if (is_inside.back() && !Contains(sources, group)) sources.push_back(group);
      if (!is_inside.back() && x.Is(Op::kFusion))
        bytes_read = CappedSum(bytes_read, operand->shape.bytes());
    }
    if (IsRenaming(x) && !sources.empty())
      return groups_[group_of_[x.id] = sources[0]].members.push_back(&x);

    const auto alone = [&] {
      return Group{{&x},
                   1,
                   RowsOfStage(x, is_inside, limits_),
                   x.shape.TotalBytes(),
                   bytes_read,
                   PointsOfStage(x)};
    };
    Group joined = x.Is(Op::kFusion) ? alone() : Group{.rows = 1};
    for (const int64_t source : sources) {
      Group& group = groups_[source];
      group.is_open = false;
      joined = {Join(std::move(joined.members), group.members),
                joined.stages + group.stages,
                std::gcd(joined.rows, group.rows),
                CappedSum(joined.bytes, group.bytes),
                CappedSum(joined.bytes_read, group.bytes_read),
                CappedSum(joined.points, group.points)};
    }
    if (Fits(joined)) {
      for (const int64_t source : sources) groups_[source] = {};
    } else {
      is_inside.assign(is_inside.size(), false);
      joined = x.Is(Op::kFusion) ? alone() : Group{.rows = 1};
      if (!Fits(joined)) return;
    }
    for (const Instruction* member : joined.members) group_of_[member->id] = std::ssize(groups_);
    groups_.push_back(std::move(joined));
  }

  bool Fits(const Group& group) const {
    return group.rows >= limits_.fewest_rows &&
           group.bytes / group.rows <= limits_.most_row_bytes && group.stages <= kMostStages &&
           (group.rows >= limits_.many_rows ||
            group.points / group.rows <= limits_.most_points_of_few_rows);
  }

  const Computation& computation_;
  const RowLimits& limits_;
  std::vector<Group> groups_;
  std::vector<int64_t> group_of_;  // by instruction
};

}  // namespace

bool FuseRows(Module& module, const PassContext& context) {
  bool changed = false;
  for (Computation* computation : SequentialComputations(module)) {
    changed |=
        ApplyFusionGroups(*computation, RowGrouper(*computation, context.target.rows).Groups());
  }
  return changed;
}

}  // namespace hlorun
