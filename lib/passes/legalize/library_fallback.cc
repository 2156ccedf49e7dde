#include "passes/legalize/library_fallback.h"

#include "ir/rewrite.h"
#include "passes/legalize/library_calls.h"
#include "passes/pipeline.h"

namespace hlorun {
namespace {

bool HasFusedEpilogue(const Instruction& call) {
  return LibraryRoutineOf(call) == LibraryRoutine::kCudnnConvolution &&
         ConfigOf<ConvCall>(call).form == ConvForm::kBiasActivation;
}

}  // namespace

std::vector<std::string> ExpandRefusedCalls(Module& module, const PassContext& context,
                                            absl::FunctionRef<bool(const Instruction&)> is_taken) {
  std::vector<std::string> notes;
  const auto is_refused = [&](const Instruction& x) { return IsLibraryCall(x) && !is_taken(x); };
  // cuDNN may still take a convolution without its epilogue.
  bool changed = Rewrite(module, [&](Builder& b, Instruction& x) {
    return HasFusedEpilogue(x) && is_refused(x) ? ExpandLibraryCall(b, x) : nullptr;
  });
  if (changed) RunPasses(PassesNamed({"conv-rewriter"}), module, context);
  changed |= Rewrite(module, [&](Builder& b, Instruction& x) -> Instruction* {
    if (!is_refused(x)) return nullptr;
    const bool is_solver = LibraryRoutineOf(x) == LibraryRoutine::kSolver;
    notes.push_back(
        fmt::format("no library takes {}, so {}; --doctor lists the libraries", x.name,
                    is_solver ? "LAPACK runs it on the host" : "it runs as kernels of ours"));
    return is_solver ? nullptr : ExpandLibraryCall(b, x);
  });
  if (changed) {
    RunPasses(PassesNamed({"op-expander", "algsimp", "fusion"}), module, context);
    LowerToKernels(module, context);
  }
  return notes;
}

}  // namespace hlorun
