// --reduce: shrinks a failing module to a small test case.
#pragma once

#include "commands/compare.h"

namespace hlorun {

struct ReduceOptions {
  std::string path, interesting;        // see Reduction
  std::vector<std::string> kept_flags;  // those of the user's that the case must repeat

  bool is_asked() const { return !path.empty(); }
};

// The job must have its inputs. The time limit is for each candidate.
void Reduce(Job& job, const ReduceOptions& options, const CompareOptions& compare,
            double timeout_seconds);

}  // namespace hlorun
