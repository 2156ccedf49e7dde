#include "ir/rewrite.h"
#include "passes/fuse/kernel_shape.h"
#include "passes/fuse/row_kernel.h"
#include "passes/legalize/expanders/expanders.h"
#include "passes/legalize/library_calls.h"
#include "passes/passes.h"
#include "passes/support_check.h"

namespace hlorun {
namespace {

// The top-k kernel inserts into a sorted list, which is quick only while the list is short.
constexpr int64_t kLargestKForInsertion = 64;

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
      case Op::kCustomCall: return expanders::CustomCall;
      default: return nullptr;
    }
  }();
  if (expander == nullptr) return nullptr;
  RequireRunnable(x);
  for (const Instruction* operand : x.operands) RequireKnownSize(*operand);
  return expander(b, x);
}

Instruction* Expand(Builder& b, Instruction& x) {
  switch (x.op) {
    // One device does one thing at a time, so an asynchronous op is done when it starts.
    case Op::kAsyncStart: {
      Instruction* result = b.Inline(*x.called[0], x.operands);
      Operands parts = b.Elements(b.Zeros(x.shape));
      parts[1] = result;
      return b.Tuple(parts);
    }
    case Op::kAsyncDone: return b.Element(x.operand(0), 1);
    case Op::kCopyStart: return b.Tuple({x.operand(0), x.operand(0), b.Zeros(Shape(Type::kU32))});
    case Op::kCopyDone: return b.Element(x.operand(0), 0);
    case Op::kAsyncUpdate: RequireRunnable(x); [[fallthrough]];
    case Op::kCopy:
    case Op::kDomain: return x.operand(0);
    case Op::kFusion:
      return ShapeOfKernel(*x.called[0]) ? nullptr : b.Inline(*x.called[0], x.operands);
    default: return ExpandComputation(b, x);
  }
}

bool ExpandAll(Module& module, const RowLimits& limits, RewriteRule expand) {
  const auto rule = [&](Builder& b, Instruction& x) {
    return x.Is(Op::kFusion) && RowsOfKernel(*x.called[0], limits) > 1 ? nullptr : expand(b, x);
  };
  bool changed = false;
  while (Rewrite(module, rule)) changed = true;
  return changed;
}

}  // namespace

bool ExpandOps(Module& module) {
  return ExpandAll(module, kCpuRowLimits, [](Builder& b, Instruction& x) -> Instruction* {
    if (IsKernelFft(x)) return nullptr;
    return x.Is(Op::kFft) && x.attrs<FftAttrs>().lengths.size() > 1 ? expanders::FftByLines(b, x)
                                                                    : Expand(b, x);
  });
}

bool ExpandOpsForGpu(Module& module) {
  return ExpandAll(module, kGpuRowLimits, [](Builder& b, Instruction& x) {
    if (IsLibraryCall(x)) return static_cast<Instruction*>(nullptr);
    return x.Is(Op::kFft) && x.attrs<FftAttrs>().kind != FftKind::kFft ? expanders::FftByLines(b, x)
                                                                       : Expand(b, x);
  });
}

}  // namespace hlorun
