#include "codegen/kernel/formula.h"

#include "codegen/kernel/index.h"

namespace hlorun::codegen {
namespace {

std::vector<Expr> AllNodes(const Formula& formula) {
  return NodesOf(Join(formula.Outputs(), formula.Inputs()));
}

// Splits the first axis that some division cuts evenly.
bool SplitAxis(Formula& formula) {
  for (const Expr x : AllNodes(formula)) {
    if (!x->Is(Code::kFloorDiv) && !x->Is(Code::kMod)) continue;
    for (auto axis = formula.axes.begin(); axis != formula.axes.end(); ++axis) {
      const int64_t stride = std::abs(StrideAlong(x->operands[0], axis->variable).value_or(0));
      if (stride == 0) continue;
      const int64_t inner = x->divisor() / std::gcd(x->divisor(), stride);
      if (inner == 1 || inner >= axis->extent || axis->extent % inner != 0) continue;
      const Axis high = Axis::Make(*formula.pool, axis->extent / inner, axis->role);
      const Axis low = Axis::Make(*formula.pool, inner, axis->role);
      formula.Substitute(Substitution().With(axis->variable, high.variable * inner + low.variable));
      *axis = low;
      formula.axes.insert(axis, high);
      return true;
    }
  }
  return false;
}

bool AlwaysTogether(const Formula& formula, const Axis& high, const Axis& low) {
  const auto is_either = [&](Expr x) { return x == high.variable || x == low.variable; };
  const auto uses_apart = [&](Expr x) {
    if (std::ranges::none_of(x->operands, is_either)) return false;
    const auto coefficient = [&](const Axis& axis) {
      const auto* term = std::ranges::find(x->operands, axis.variable);
      return term == x->operands.end() ? 0 : x->coefficient(term - x->operands.begin());
    };
    return !x->Is(Code::kSum) || coefficient(high) != coefficient(low) * low.extent;
  };
  return high.role == low.role && std::ranges::none_of(formula.Outputs(), is_either) &&
         std::ranges::none_of(AllNodes(formula), uses_apart);
}

}  // namespace

Exprs VariablesOf(const Axes& axes) {
  Exprs variables;
  for (const Axis& axis : axes) variables.push_back(axis.variable);
  return variables;
}

Dims ExtentsOf(const Axes& axes) {
  Dims extents;
  for (const Axis& axis : axes) extents.push_back(axis.extent);
  return extents;
}

Exprs Reduction::Combine(const Exprs& a, const Exprs& b) const {
  return Substitution().With(Join(left, right), Join(a, b))(combined);
}

Exprs Reduction::AcrossLanes(Exprs state) const {
  for (int64_t half = state[0]->lanes / 2; half > 0; half /= 2) {
    Exprs low, high;
    for (const Expr part : state) {
      low.push_back(Shuffle({part}, Sequence(half)));
      high.push_back(Shuffle({part}, Sequence(half, half)));
    }
    state = Combine(low, high);
  }
  return state;
}

Axes Formula::AxesOf(Role role) const {
  Axes chosen;
  std::ranges::copy_if(axes, std::back_inserter(chosen),
                       [&](const Axis& axis) { return axis.role == role; });
  return chosen;
}

Exprs Formula::Outputs() const {
  Exprs outputs = reduction ? reduction->initial : Exprs();
  for (const Write& write : writes) outputs.insert(outputs.end(), {write.index, write.value});
  return outputs;
}

Exprs Formula::Inputs() const {
  return Join(Exprs{condition}, reduction ? reduction->terms : Exprs());
}

void Formula::Substitute(Substitution substitution) {
  writes = WritesAt(substitution);
  condition = substitution(condition);
  updates = substitution(updates);
  upcoming = substitution(upcoming);
  if (!reduction) return;
  reduction->terms = substitution(reduction->terms);
  reduction->factors = substitution(reduction->factors);
}

Exprs Formula::Accumulate(Substitution& at, const Exprs& state) const {
  const Exprs factors = at(reduction->factors);
  Exprs next = factors.empty() ? reduction->Combine(state, at(reduction->terms))
                               : Exprs{MultiplyAdd(factors[0], factors[1], state[0])};
  for (size_t i = 0; i < next.size(); ++i) next[i] = Select(at(condition), next[i], state[i]);
  return next;
}

std::vector<Write> WritesAt(const std::vector<Write>& writes, Substitution at) {
  std::vector<Write> placed;
  for (const Write& write : writes)
    placed.push_back({write.array, at(write.index), at(write.value)});
  return placed;
}

void SimplifyAxes(Formula& formula) {
  Axes& axes = formula.axes;
  for (const Axis& axis : axes) {
    if (axis.extent == 1)
      formula.Substitute(Substitution().With(axis.variable, formula.pool->Index(0)));
  }
  std::erase_if(axes, [](const Axis& axis) { return axis.extent == 1; });
  std::ranges::stable_sort(axes, {}, &Axis::role);
  while (SplitAxis(formula)) {
  }
  for (size_t low = axes.size(); low-- > 1;) {
    if (!AlwaysTogether(formula, axes[low - 1], axes[low])) continue;
    const Axis merged =
        Axis::Make(*formula.pool, axes[low - 1].extent * axes[low].extent, axes[low].role);
    formula.Substitute(Substitution().With({axes[low - 1].variable, axes[low].variable},
                                           {formula.pool->Index(0), merged.variable}));
    axes[low - 1] = merged;
    axes.erase(axes.begin() + static_cast<int64_t>(low));
  }
}

}  // namespace hlorun::codegen
