#include "codegen/kernel/loops.h"

#include "codegen/kernel/index.h"

namespace hlorun::codegen {

double CostOf(Expr node) {
  switch (node->code) {
    case Code::kConstant:
    case Code::kVariable:
    case Code::kArray:
    case Code::kLane:
    case Code::kBitcast: return 0;
    case Code::kSum: return 0.2;
    case Code::kLoad: return AccessCost(node->operands[1]);
    case Code::kFloorDiv:
    case Code::kMod: return node->lanes > 1 ? 5 : 2;
    case Code::kDivide:
    case Code::kRemainder: return IsFloat(node->rep) ? 8 : 4 * static_cast<double>(node->lanes);
    case Code::kScale: return 4;
    case Code::kSqrt: return 10;
    case Code::kCall: return 40;
    default: return 0.5;
  }
}

double AccessCost(Expr index) {
  const std::optional<int64_t> stride = LaneStride(index);
  if (stride && std::abs(*stride) <= kLargestShuffledStride)
    return stride == 0 || stride == 1 ? 1 : 3;
  return 1.5 * static_cast<double>(index->lanes);
}

double CostOf(const Exprs& roots) {
  double cost = 0;
  for (const Expr node : NodesOf(roots)) cost += CostOf(node);
  return cost;
}

double WorkOf(const Formula& formula) {
  const auto points = static_cast<double>(Product(ExtentsOf(formula.axes)));
  const double outputs = CostOf(formula.Outputs()) + 1;
  if (!formula.reduction) return points * outputs;
  const auto terms = static_cast<double>(Product(ExtentsOf(formula.AxesOf(Role::kReduced))));
  return points * (CostOf(Join(formula.Inputs(), formula.reduction->combined)) +
                   outputs / (formula.reduction->is_running ? 1 : terms));
}

Exprs FoldAxes(KernelBuilder& kernel, std::span<const Axis> axes, Substitution at,
               const Exprs& state, int64_t copies, FoldStep step) {
  if (axes.empty()) return step(at, state);
  const auto inner = [&](Expr i, const Exprs& before) {
    return FoldAxes(kernel, axes.subspan(1), at.With(axes[0].variable, i), before, copies, step);
  };
  if (Product(ExtentsOf({axes.begin(), axes.end()})) > copies)
    return kernel.Fold(axes[0].extent, state, inner);
  Exprs after = state;
  for (int64_t i = 0; i < axes[0].extent; ++i) after = inner(kernel.pool().Index(i), after);
  return after;
}

int64_t CopiesAllowed(const Exprs& roots) {
  constexpr int64_t kMostNodes = 320, kMostCopies = 9;
  return std::clamp<int64_t>(kMostNodes / std::ssize(NodesOf(roots)), 1, kMostCopies);
}

void RunPoint(KernelBuilder& kernel, const Formula& formula, const Substitution& at) {
  if (!formula.reduction) {
    const Axes axes = Join(formula.AxesOf(Role::kOrdered), formula.AxesOf(Role::kOverlapping));
    FoldAxes(kernel, axes, at, {}, 1, [&](Substitution& point, const Exprs& none) {
      kernel.If(point(formula.condition), [&] {
        kernel.Store(formula.WritesAt(formula.kind == KernelKind::kScatter
                                          ? point.With(formula.moment, kernel.Now())
                                          : point),
                     1);
      });
      return none;
    });
    return;
  }
  const Reduction& reduction = *formula.reduction;
  const Exprs totals = FoldAxes(
      kernel, formula.AxesOf(Role::kReduced), at, Substitution(at)(reduction.initial),
      CopiesAllowed(formula.Inputs()), [&](Substitution& point, const Exprs& state) {
        const Exprs next = formula.Accumulate(point, state);
        if (!reduction.is_running) return next;
        kernel.If(point(formula.condition),
                  [&] { kernel.Store(formula.WritesAt(point.With(reduction.totals, next)), 1); });
        return next;
      });
  if (!reduction.is_running) kernel.Store(formula.WritesAt(at.With(reduction.totals, totals)), 1);
}

}  // namespace hlorun::codegen
