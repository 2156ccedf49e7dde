#include "ir/rewrite.h"
#include "passes/fuse/kernel_form.h"
#include "passes/fuse/kernel_shape.h"
#include "passes/legalize/expanders/expanders.h"
#include "passes/legalize/library_calls.h"
#include "passes/legalize/solver_calls.h"
#include "passes/passes.h"
#include "passes/support_check.h"

namespace hlorun {
namespace {

// The top-k kernel inserts into a sorted list, which is quick only while the list is short.
constexpr int64_t kLargestKForInsertion = 64;

// One that has no expansion stays, for the host to run.
Instruction* ExpandCustomCall(Builder& b, const Instruction& x) {
  const CustomCall& definition = *DefinitionOf(x);
  return definition.expand ? definition.expand(b, x) : nullptr;
}

Instruction* ExpandReduceWindow(Builder& b, const Instruction& x) {
  Instruction* plain = expanders::WithPlainCombiner(b, x);
  return plain != nullptr ? plain : expanders::RunningTotals(b, x);
}

Instruction* ExpandComputation(Builder& b, const Instruction& x) {
  using Expander = Instruction* (*)(Builder&, const Instruction&);
  const Expander expander = [&]() -> Expander {
    switch (x.op) {
      case Op::kBitcast: return expanders::Bitcast;
      case Op::kBitcastConvert:
        return BitWidth(x.type()) != BitWidth(x.operand(0)->type()) ? expanders::BitcastConvert
                                                                    : nullptr;
      case Op::kBatchNormInference:
      case Op::kBatchNormTraining:
      case Op::kBatchNormGrad: return expanders::BatchNorm;
      case Op::kSelectAndScatter: return expanders::SelectAndScatter;
      case Op::kMap:
      case Op::kReduce:
      case Op::kSort:
      case Op::kScatter: return expanders::WithPlainCombiner;
      case Op::kReduceWindow: return ExpandReduceWindow;
      case Op::kScan: return expanders::Scan;
      case Op::kTopK:
        return x.attrs<TopKAttrs>().k > kLargestKForInsertion ? expanders::TopKBySorting : nullptr;
      case Op::kCholesky: return expanders::Cholesky;
      case Op::kTriangularSolve: return expanders::TriangularSolve;
      case Op::kScaledDot: return expanders::ScaledDot;
      case Op::kRaggedDot: return expanders::RaggedDot;
      case Op::kFft: return expanders::Fft;
      case Op::kRng: return expanders::Rng;
      case Op::kRngBitGenerator: return expanders::RngBitGenerator;
      case Op::kCustomCall: return ExpandCustomCall;
      default: return nullptr;
    }
  }();
  if (expander == nullptr) return nullptr;
  RequireRunnable(x);
  for (const Instruction* operand : x.operands) RequireKnownSize(*operand);
  return expander(b, x);
}

// The transform kernel has a line in each lane, so a few long lines would leave most lanes idle.
bool IsWorthFolding(const Instruction& fft, const Target& target) {
  constexpr int64_t kLanes = 8;
  const Dims& lengths = fft.attrs<FftAttrs>().lengths;
  if (fft.shape.size() == 0 || lengths.size() > 1 || KernelRadices(lengths[0]).empty())
    return false;
  const int64_t lines = fft.shape.size() / fft.dims().back();
  return lines < kLanes && lengths[0] > target.longest_unfolded_line * lines &&
         expanders::RowsOfFoldedLine(lengths[0]) > 1;
}

// Towards what the target has: a kernel for one dimension, or cuFFT's transforms.
Instruction* ExpandFft(Builder& b, const Instruction& x, const PassContext& context) {
  const Target& target = context.target;
  if (target.has_fft_kernel && IsWorthFolding(x, target)) return expanders::FftAsMatrix(b, x);
  if (target.has_fft_kernel && IsKernelFft(x)) return nullptr;
  const FftAttrs& fft = x.attrs<FftAttrs>();
  if (!target.has_fft_kernel && fft.kind != FftKind::kFft)
    return expanders::FftByLibraryForms(b, x, context.calls);
  return target.has_fft_kernel && fft.lengths.size() > 1 ? expanders::FftByDimensions(b, x)
                                                         : ExpandComputation(b, x);
}

// cuSOLVER has no orgqr for a batch, and a step for each reflector is fewer launches than its
// calls.
bool MakesManySmallQs(const Instruction& call) {
  constexpr int64_t kMostRows = 128;
  if (LibraryRoutineOf(call) != LibraryRoutine::kSolver || !ConfigOf<SolverCall>(call).Has(kGivesQ))
    return false;
  const Dims& dims = call.operand(0)->dims();
  return dims[0] > dims[1] && dims[2] <= kMostRows;
}

Instruction* Expand(Builder& b, Instruction& x, const PassContext& context) {
  const Target& target = context.target;
  if (target.has_libraries && IsLibraryCall(x))
    return MakesManySmallQs(x) ? expanders::HouseholderProduct(b, x) : nullptr;
  if (Instruction* done = expanders::Synchronous(b, x)) return done;
  switch (x.op) {
    case Op::kCopy:
    case Op::kDomain: return x.operand(0);
    case Op::kFusion:
      return FormOfKernel(*x.called[0], target).kind != KernelKind::kNone
                 ? nullptr
                 : b.Inline(*x.called[0], x.operands);
    case Op::kFft: return ExpandFft(b, x, context);
    case Op::kCholesky:
    case Op::kTriangularSolve:
      if (Instruction* call = AsSolverCall(b, x, context.calls, target.smallest_solver_order))
        return call;
      [[fallthrough]];
    default: return ExpandComputation(b, x);
  }
}

}  // namespace

bool ExpandOps(Module& module, const PassContext& context) {
  const auto rule = [&](Builder& b, Instruction& x) { return Expand(b, x, context); };
  bool changed = false;
  while (Rewrite(module, rule)) changed = true;
  return changed;
}

}  // namespace hlorun
