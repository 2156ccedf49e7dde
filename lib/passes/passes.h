// The passes, each in the file of its name. A pass takes a verified module and returns whether it
// changed it. None changes a value, beyond the order of a sum or the last bits of a math function.
#pragma once

#include "ir/module.h"

namespace hlorun {

bool SimplifyAlgebra(Module& module);
bool NormalizeBFloat16(Module& module);
bool RemoveMixedPrecision(Module& module);
bool DecomposeBitcasts(Module& module);
bool InlineCalls(Module& module);
bool RemoveCollectives(Module& module);
bool FoldConstants(Module& module);
bool EliminateCommonSubexpressions(Module& module);
bool EliminateDeadCode(Module& module);
bool UndoFusion(Module& module);
bool Despecialize(Module& module);
bool PadDynamicDimensions(Module& module);
bool Fuse(Module& module);
bool EliminateDeadLoopState(Module& module);
bool UpcastIntegralOperands(Module& module);
bool OutlineKernels(Module& module);
bool OutlineTransforms(Module& module);
bool UnrollLoops(Module& module);
bool ExpandOps(Module& module);
bool ExpandOpsForGpu(Module& module);
bool FuseRowsForCpu(Module& module);
bool FuseRowsForGpu(Module& module);
bool RewriteConvolutions(Module& module);
bool RewriteDots(Module& module);
bool SplitComplexDots(Module& module);
bool SplitConvolutionPhases(Module& module);
bool SplitReductions(Module& module);
bool SimplifyTuples(Module& module);
bool HoistLoopInvariants(Module& module);
bool EliminateZeroSizedArrays(Module& module);

}  // namespace hlorun
