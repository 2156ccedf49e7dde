#pragma once

#include "codegen/buffers/program.h"

namespace hlorun::codegen {

// Gives each fused computation its routine. Those that differ only in names and layouts share one.
class RoutineTable {
 public:
  RoutineTable(std::vector<Routine>& routines, const ProgramOptions& options)
      : routines_(routines), options_(options) {}

  int64_t RoutineFor(const Computation& fused);

 private:
  struct ByMeaning {
    size_t operator()(const Computation* computation) const;
    bool operator()(const Computation* a, const Computation* b) const;
  };

  std::vector<Routine>& routines_;
  const ProgramOptions& options_;
  absl::flat_hash_map<const Computation*, int64_t, ByMeaning, ByMeaning> known_;
};

}  // namespace hlorun::codegen
