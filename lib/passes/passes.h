// The passes, by folder. Each is in the file of its name in pipeline.cc. A pass takes a verified
// module and returns whether it changed it. None changes a value, beyond the order of a sum or the
// last bits of a math function.
#pragma once

#include "ir/custom_call.h"
#include "ir/module.h"
#include "target/target.h"

namespace hlorun {

// Sees the module after a pass, and may even change it.
using PassObserver = std::function<void(std::string_view pass, Module&, bool has_changed)>;

struct PassContext {
  Target target;
  const CallRegistry& calls;  // for a pass that makes a custom call
  PassObserver observer;      // may be empty
};

// legalize/
bool NormalizeBFloat16(Module& module, const PassContext& context);
bool RemoveMixedPrecision(Module& module, const PassContext& context);
bool DecomposeBitcasts(Module& module, const PassContext& context);
bool InlineCalls(Module& module, const PassContext& context);
bool ExpandCollectives(Module& module, const PassContext& context);
bool RemoveCollectives(Module& module, const PassContext& context);
bool RewriteConvolutions(Module& module, const PassContext& context);
bool UndoFusion(Module& module, const PassContext& context);
bool Despecialize(Module& module, const PassContext& context);
bool PadDynamicDimensions(Module& module, const PassContext& context);
bool RewriteDots(Module& module, const PassContext& context);
bool UpcastIntegralOperands(Module& module, const PassContext& context);
bool ExpandOps(Module& module, const PassContext& context);
bool EliminateZeroSizedArrays(Module& module, const PassContext& context);

// simplify/
bool SimplifyAlgebra(Module& module, const PassContext& context);
bool SplitComplexDots(Module& module, const PassContext& context);
bool FoldConstants(Module& module, const PassContext& context);
bool SplitConvolutionPhases(Module& module, const PassContext& context);
bool EliminateCommonSubexpressions(Module& module, const PassContext& context);
bool EliminateDeadCode(Module& module, const PassContext& context);
bool EliminateDeadLoopState(Module& module, const PassContext& context);
bool NarrowIndices(Module& module, const PassContext& context);
bool SplitReductions(Module& module, const PassContext& context);
bool SimplifyTuples(Module& module, const PassContext& context);
bool HoistLoopInvariants(Module& module, const PassContext& context);
bool UnrollLoops(Module& module, const PassContext& context);

// fuse/
bool FuseAttention(Module& module, const PassContext& context);
bool Fuse(Module& module, const PassContext& context);
bool HoistDifferingConstants(Module& module, const PassContext& context);
bool OutlineKernels(Module& module, const PassContext& context);
bool OutlineTransforms(Module& module, const PassContext& context);
bool FuseRows(Module& module, const PassContext& context);
bool FuseSiblings(Module& module, const PassContext& context);

}  // namespace hlorun
