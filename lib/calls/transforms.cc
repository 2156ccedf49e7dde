// The call that an inverse Fourier transform becomes for a GPU.
#include "calls/calls.h"
#include "passes/legalize/expanders/expanders.h"
#include "passes/legalize/library_calls.h"

namespace hlorun::calls {
namespace {

void CheckInverse(const Instruction& x) {
  RequireOperandCount(x, 1, 1);
  const Shape& z = ArrayOperand(x, 0);
  Require(IsComplex(z.type) && z.size() > 0 && z.rank() >= 2 && z.rank() <= 4, x,
          "to {} needs complex numbers in 2 to 4 dimensions, but has {}", kInverseFftTarget, z);
  Require(x.shape.is_array() && x.shape.bytes() == z.bytes(), x,
          "to {} gives as many bytes as it takes", kInverseFftTarget);
}

}  // namespace

void AddTransforms(CallRegistry& registry) {
  registry.Add(kInverseFftTarget,
               MeaningItsExpansion({.check = CheckInverse,
                                    .library = LibraryRoutine::kFft,
                                    .suits_library = [](const Instruction&) { return true; },
                                    .expand = expanders::InverseFftCall}));
}

}  // namespace hlorun::calls
