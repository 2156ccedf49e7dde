#pragma once

#include "ir/module.h"

namespace hlorun {

// Running totals from the back of a line up to this long take each window's terms in order.
inline constexpr int64_t kLongestOrderedLine = 64;

// Whether regrouping leaves a combiner's result alone, but for rounding, on a fixed sample of small
// values. XLA takes that for granted; the sample keeps the order of one that plainly minds.
bool SeemsAssociative(const Computation& combiner);

}  // namespace hlorun
