// --reduce: shrinks a failing module to a small test case.
#pragma once

#include "harness/inputs/inputs.h"

namespace hlorun {

struct Request;

struct ReduceOptions {
  std::string path, interesting;        // see Reduction
  std::vector<std::string> kept_flags;  // those of the user's that the case must repeat

  bool is_asked() const { return !path.empty(); }
};

// The request's time limit is for each candidate.
void Reduce(Job& job, const Subject& subject, const Request& request);

}  // namespace hlorun
