#pragma once

#include "codegen/buffers/scheduled_plan.h"
#include "ir/equality.h"

namespace hlorun::codegen {

// Gives each fusion its routine. Those that differ only in names and layouts share one.
class RoutineTable {
 public:
  RoutineTable(IdVector<RoutineId, Routine>& routines, const PlanOptions& options)
      : routines_(routines), options_(options) {}

  RoutineId RoutineFor(const Instruction& fusion) {
    const auto [entry, is_new] = known_.try_emplace(fusion.called[0]);
    if (is_new) {
      entry->second = routines_.Add(
          {.first_workspace_slot = fusion.operand_count() + fusion.shape.LeafCount()});
      options_.schedule(routines_[entry->second], fusion);
    }
    return entry->second;
  }

 private:
  struct ByMeaning {
    size_t operator()(const Computation* fused) const { return HashComputation(*fused); }
    bool operator()(const Computation* a, const Computation* b) const {
      return SameComputation(*a, *b);
    }
  };

  IdVector<RoutineId, Routine>& routines_;
  const PlanOptions& options_;
  absl::flat_hash_map<const Computation*, RoutineId, ByMeaning, ByMeaning> known_;
};

}  // namespace hlorun::codegen
