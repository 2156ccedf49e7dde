#include "passes/pipeline.h"

#include "ir/verifier.h"
#include "passes/fuse/kernel_form.h"
#include "passes/support_check.h"
#include "support/nearest.h"
#include "support/stopwatch.h"

namespace hlorun {
namespace {

constexpr auto kPasses = std::to_array<Pass>({
    {"algsimp", SimplifyAlgebra, "Rewrites ops into cheaper ones with the same value"},
    {"attention-fusion", FuseAttention,
     "For tensor cores, joins two dots and the softmax or the like between them"},
    {"bf16-mixed-precision-removal", RemoveMixedPrecision,
     "Computes ops that mix bf16 and f32 in f32"},
    {"bfloat16-normalization", NormalizeBFloat16, "Computes bf16 ops in f32, between converts"},
    {"bitcast-decomposer", DecomposeBitcasts,
     "Splits a bitcast in a fusion into transposes and a reshaping bitcast"},
    {"call-inliner", InlineCalls, "Replaces each call with the computation that it calls"},
    {"collective-expander", ExpandCollectives,
     "Makes collectives across devices into plain moves of bytes, and kernels"},
    {"collective-remover", RemoveCollectives,
     "Replaces collectives with what they compute on one device"},
    {"complex-dot-splitter", SplitComplexDots, "Makes a real matrix product of a complex one"},
    {"constant-folding", FoldConstants, "Evaluates small ops on constants"},
    {"constant-hoisting", HoistDifferingConstants,
     "Passes constants to the fusions that differ only in those, which then share a kernel"},
    {"conv-rewriter", RewriteConvolutions, "Makes cuDNN calls of convolutions and their gradients"},
    {"convolution-phases", SplitConvolutionPhases,
     "Rewrites a convolution of a dilated input so that it skips the holes"},
    {"cse", EliminateCommonSubexpressions, "Merges instructions that compute the same value"},
    {"dce", EliminateDeadCode, "Removes unused instructions and computations"},
    {"defuser", UndoFusion, "Replaces each fusion with the instructions in it"},
    {"despecializer", Despecialize,
     "Drops the schedule and control dependencies, undoes fusion, removes mixed precision"},
    {"dynamic-padder", PadDynamicDimensions,
     "Gives dynamic dimensions their bounds, and carries their sizes as values"},
    {"fft-outliner", OutlineTransforms, "Makes a CPU kernel of each fft that op-expander kept"},
    {"fusion", Fuse, "Groups instructions into kernels"},
    {"gemm-rewriter", RewriteDots, "Makes cuBLASLt calls of matrix products"},
    {"hlo-module-dce", EliminateDeadLoopState,
     "Removes while-loop state that nothing in the module needs"},
    {"index-narrowing", NarrowIndices, "Carries the 64-bit positions of an argmax in 32 bits"},
    {"integral-upcaster", UpcastIntegralOperands,
     "Converts narrow integer operands of dot and convolution to the result's type"},
    {"kernel-outliner", OutlineKernels, "Makes each unfused op a kernel of its own"},
    {"op-expander", ExpandOps, "Expands rare ops into the common ones that kernels are made of"},
    {"reduction-splitter", SplitReductions, "Splits a long reduction into two stages"},
    {"row-fusion", FuseRows,
     "Joins kernels that can take a few rows at a time through all of them"},
    {"sibling-fusion", FuseSiblings, "For a GPU, joins reductions that read the same array"},
    {"tuple-simplifier", SimplifyTuples, "Looks through tuples that are only taken apart again"},
    {"while-invariant-motion", HoistLoopInvariants,
     "Moves costly work that is the same on every trip out of its loop"},
    {"while-unroller", UnrollLoops, "Writes out short loops whose trip count is known"},
    {"zero-size-elimination", EliminateZeroSizedArrays, "Removes ops on arrays with no elements"},
});

// These decide whether the rest can run at all, so they come before every other pass.
std::vector<std::string> MakingRunnable() {
  return {"collective-remover", "bf16-mixed-precision-removal", "dynamic-padder"};
}

std::vector<std::string> Legalizing() {
  return {"call-inliner",          "collective-expander", "op-expander",
          "zero-size-elimination", "tuple-simplifier",    "dce"};
}

}  // namespace

std::span<const Pass> AllPasses() { return kPasses; }

Pipeline PassesNamed(const std::vector<std::string>& names) {
  Pipeline pipeline;
  for (std::string name : names) {
    std::ranges::replace(name, '_', '-');
    const auto* pass = std::ranges::find(kPasses, name, &Pass::name);
    if (pass == kPasses.end()) {
      std::vector<std::string> known;
      for (const Pass& other : kPasses) known.emplace_back(other.name);
      BadInput({}, "no pass is named '{}'; the nearest is '{}'", name, Nearest(name, known));
    }
    pipeline.push_back(pass);
  }
  return pipeline;
}

Pipeline OptimizingPasses(Processor processor) {
  using Names = std::vector<std::string>;
  const Names start = Join(Names{"defuser"}, MakingRunnable());
  const Names simplify = {"while-unroller",   "tuple-simplifier", "algsimp",
                          "constant-folding", "algsimp",          "cse"};
  const Names loops = {"tuple-simplifier", "hlo-module-dce", "while-invariant-motion",
                       "tuple-simplifier"};
  const Names fuse = {"cse", "dce", "fusion", "constant-hoisting", "row-fusion"};
  if (processor == Processor::kCpu) {
    return PassesNamed(Join(start, Legalizing(), simplify,
                            Names{"complex-dot-splitter", "convolution-phases", "index-narrowing"},
                            loops, Names{"reduction-splitter"}, fuse));
  }
  return PassesNamed(Join(start, Names{"call-inliner", "algsimp", "conv-rewriter"}, Legalizing(),
                          Names{"attention-fusion", "gemm-rewriter"}, simplify, loops, fuse,
                          Names{"sibling-fusion"}));
}

void Disable(Pipeline& pipeline, const std::vector<std::string>& names) {
  for (const Pass* disabled : PassesNamed(names)) std::erase(pipeline, disabled);
}

void RunPasses(const Pipeline& pipeline, Module& module, const PassContext& context) {
  for (const Pass* pass : pipeline) {
    Stopwatch stopwatch;
    const bool changed = pass->run(module, context);
    try {
      if (changed) Verify(module);
    } catch (const Error& error) {
      Bug(fmt::format("the module is not valid after {}:\n{}", pass->name, error.what()));
    }
    stopwatch.Lap(fmt::format("pass {}{}", pass->name, changed ? "" : " (no change)"));
    if (context.observer) context.observer(pass->name, module, changed);
  }
}

void LowerForInterpreter(Module& module, const PassContext& context) {
  RunPasses(PassesNamed(MakingRunnable()), module, context);
  RequireRunnable(module);
}

void LowerToKernels(Module& module, const PassContext& context) {
  LowerForInterpreter(module, context);
  RunPasses(PassesNamed(Join(Legalizing(), std::vector<std::string>{"kernel-outliner"})), module,
            context);
  if (context.target.has_fft_kernel) RunPasses(PassesNamed({"fft-outliner"}), module, context);
  RecordKernelForms(module, context.target);
}

}  // namespace hlorun
