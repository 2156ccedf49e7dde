#include "harness/reports/op_support.h"

#include <fmt/format.h>

#include "ir/op.h"
#include "passes/fuse/kernel_shape.h"

namespace hlorun {
namespace {

bool IsAnyOf(Op op, std::initializer_list<Op> ops) {
  return std::ranges::find(ops, op) != ops.end();
}

// Empty unless every backend treats the op alike.
std::string_view SharedTreatment(Op op) {
  if (Has(op, kCollective)) return op == Op::kCollectiveReduce ? "one device" : "devices";
  if (IsAnyOf(op, {Op::kGetDimensionSize, Op::kSetDimensionSize, Op::kDynamicReshape}))
    return "padded";
  return Has(op, kSideEffect) && op != Op::kRng ? "host" : "";
}

std::string_view CompiledTreatment(Op op, bool is_gpu) {
  if (op == Op::kFft && !is_gpu) return "kernel or expanded";
  if (IsAnyOf(op, {Op::kFft, Op::kCustomCall, Op::kCholesky, Op::kTriangularSolve}))
    return "library or expanded";
  if (is_gpu && (op == Op::kDot || op == Op::kConvolution)) return "library or kernel";
  if (Has(op, kElemental)) return "fused";
  if (LeadsKernel(op) || op == Op::kFusion) return "kernel";
  if (op == Op::kWhile || op == Op::kConditional) return "control flow";
  return Has(op, kAliases) || op == Op::kParameter || op == Op::kConstant ? "no code" : "expanded";
}

}  // namespace

std::string OpSupportTable() {
  std::string table = "| Op | `interpreter` | `cpu` | `gpu`, `gpu-sim` |\n|---|---|---|---|\n";
  for (size_t i = 0; i < AllOps().size(); ++i) {
    const auto op = static_cast<Op>(i);
    if (Has(op, kOurs)) continue;
    const std::string_view shared = SharedTreatment(op);
    table += fmt::format("| `{0}` | {1} | {2} | {3} |\n", Name(op),
                         shared.empty() ? "evaluated" : shared,
                         shared.empty() ? CompiledTreatment(op, false) : shared,
                         shared.empty() ? CompiledTreatment(op, true) : shared);
  }
  return table;
}

}  // namespace hlorun
