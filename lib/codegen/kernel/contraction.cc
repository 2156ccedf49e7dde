#include "codegen/kernel/contraction.h"

#include "codegen/kernel/index.h"

namespace hlorun::codegen {

Contraction Contraction::Of(const Formula& formula, Expr a, Expr b) {
  Contraction c{.a = a, .b = b, .depth = formula.AxesOf(Role::kReduced)};
  for (const Axis& axis : formula.AxesOf(Role::kParallel)) {
    const bool in_a = DependsOn(a, axis.variable), in_b = DependsOn(b, axis.variable);
    (in_a && in_b ? c.batch : in_b ? c.columns : c.rows).push_back(axis);
  }
  // Columns that are apart in the result would make vectors that cannot be stored whole.
  constexpr int64_t kEnoughColumns = 32;
  const auto stride = [&](const Axis& axis) {
    return StrideAlong(formula.writes[0].index, axis.variable).value_or(0);
  };
  int64_t run = 1;
  for (int64_t i = std::ssize(c.columns) - 1; i > 0; --i) {
    run *= c.columns[i].extent;
    if (run < kEnoughColumns ||
        stride(c.columns[i - 1]) == stride(c.columns[i]) * c.columns[i].extent)
      continue;
    c.batch.insert(c.batch.end(), c.columns.begin(), c.columns.begin() + i);
    c.columns.erase(c.columns.begin(), c.columns.begin() + i);
    break;
  }
  return c;
}

bool IsContiguousAlong(const Exprs& roots, const Axes& axes) {
  return !axes.empty() && std::ranges::any_of(NodesOf(roots), [&](Expr x) {
    return x->Is(Code::kLoad) && StrideAlong(x->operands[1], axes.back().variable) == 1;
  });
}

Substitution Placed(const Substitution& at, const Axes& axes, Expr position) {
  return at.With(VariablesOf(axes), Unflatten(position, ExtentsOf(axes)));
}

}  // namespace hlorun::codegen
