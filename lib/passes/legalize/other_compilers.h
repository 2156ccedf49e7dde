// What a module needs before another compiler can take it.
#pragma once

#include "passes/passes.h"

namespace hlorun {

// Expands the ops that StableHLO lacks, which are also those that an older XLA may. With
// `keeps_tan` false, also that one, which came later. Returns whether there were any.
bool ExpandForOtherCompilers(Module& module, const PassContext& context, bool keeps_tan = true);

// Leaves an entry that takes arrays, and gives an array or a flat tuple of them, as PJRT wants.
// Several devices become as many replicas, each of which takes and gives all of the arrays. Hints
// for a partitioner go, and so do bitcasts, since the other compiler will choose its own layouts.
void FitToPjrt(Module& module);

}  // namespace hlorun
