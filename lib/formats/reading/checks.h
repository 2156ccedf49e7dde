// What the verifier takes for granted, and so each reader must see to. All fail with status 2.
#pragma once

#include "ir/module.h"

namespace hlorun {

// `most` is any bound on how many parameters the file could define.
void RequireNewParameter(const Computation& computation, int64_t number, int64_t most,
                         Location where);
void RequireEveryParameter(const Computation& computation);

// These hold of whatever HLO text can spell.
void RequireWithinLimits(const Window& window, Location where);
void RequireWithinLimits(const std::vector<PadDim>& padding, Location where);
void RequireSpellable(const ConvolutionLabels& labels, Location where);

}  // namespace hlorun
