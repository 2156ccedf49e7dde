// Holds a module to the limits that its text can exceed without spelling them out.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "ir/module.h"

namespace hlorun {

// Fails with status 2 past the limits on rank and on elements.
void RequireWithinLimits(const Dims& dims, Location where);

// Both methods fail with status 2 at the instruction that goes past a limit.
class GrowthGuard {
 public:
  // InferShape, for an instruction whose text has no shape.
  Shape InferWithinLimits(const Instruction& x);
  // Call this for each instruction, callees first.
  void Count(const Computation& computation, const Instruction& x);

 private:
  struct Reach {
    int call_depth = 0;
    int64_t instructions = 0;  // with every call written out
  };

  void CountParts(const Shape& shape, Location where, int nesting);

  absl::flat_hash_map<const Computation*, Reach> reach_;
  int64_t inferred_parts_ = 0;
};

}  // namespace hlorun
