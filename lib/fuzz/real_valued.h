// Modules of floats whose sums and math functions feed each other, on real-valued inputs. Correct
// backends differ on these, so they test the verdict: it must raise no false alarm.
#pragma once

#include "fuzz/generator.h"

namespace hlorun::fuzz {

// None of its results is exact.
Sample GenerateRealValued(uint64_t seed);

}  // namespace hlorun::fuzz
