// A mask by position, such as a causal one or a sliding window, hides all keys before or after some
// place from each query.
#pragma once

#include "codegen/gpu/schedules/attention_formula.h"

namespace hlorun::codegen::gpu {

struct MaskEdge {
  Expr last_visible;  // the key nearest to the hidden ones that is not one of them, by batch and
                      // query
  // Makes a term or a weight what it is for a hidden key, which does not depend on the score.
  Substitution hide;
};

// On the side of the later keys if `direction` is 1, and of the earlier if it is -1.
std::optional<MaskEdge> MaskEdgeOf(const AttentionFormula& formula, int direction);

}  // namespace hlorun::codegen::gpu
