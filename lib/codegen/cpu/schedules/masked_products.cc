#include "codegen/cpu/schedules/masked_products.h"

#include "codegen/kernel/index.h"
#include "codegen/kernel/loops.h"

namespace hlorun::codegen::cpu {
namespace {

// The condition under which any of `roots` depends on `variable`.
Expr WhenUsed(const Exprs& roots, Expr variable) {
  const Expr never = variable->pool->Bool(false);
  absl::flat_hash_map<Expr, Expr> when;
  const auto in_any = [&](const Exprs& list) {
    Expr used = never;
    for (const Expr x : list) used = used | when.at(x);
    return used;
  };
  for (const Expr x : NodesOf(roots)) {
    Expr used = x == variable ? ~never : in_any(x->operands);
    if (x->Is(Code::kSelect) && when.at(x->operands[0]) == never) {
      if (when.at(x->operands[2]) == never) used = used & x->operands[0];
      if (when.at(x->operands[1]) == never) used = used & ~x->operands[0];
    }
    when.emplace(x, used);
  }
  return in_any(roots);
}

// The bits of floats, or of each half of pairs of bf16, shifted past their signs.
Expr Magnitudes(Expr x) {
  return Bitcast(x, IsFloat(x->rep) ? IntegerRep(BitWidth(x->rep), false) : Rep::kU16) << 1;
}

}  // namespace

Expr MaskOf(const Formula& formula) {
  constexpr double kMostCost = 8;
  if (!formula.reduction || formula.reduction->factors.empty()) return {};
  const Expr mask = WhenUsed(formula.Outputs(), formula.reduction->totals[0]);
  const auto is_large_load = [&](Expr x) {
    const int64_t result_size = formula.writes[0].array->slot() == Pool::kScratchSlot
                                    ? INT64_MAX
                                    : formula.writes[0].array->element_count();
    return x->Is(Code::kLoad) &&
           (x->has_moment() || x->operands[0]->element_count() >= result_size);
  };
  return mask->Is(Code::kConstant) || CostOf(Exprs{mask}) > kMostCost ||
                 std::ranges::any_of(NodesOf(Exprs{mask}), is_large_load)
             ? Expr()
             : mask;
}

Expr LengthBeforeZeros(KernelBuilder& kernel, const Runs& runs) {
  const Expr found = runs.Fold(kernel, kernel.pool().Bits(Rep::kU16, 0),
                               [](Expr length, const Exprs& vectors, Expr end) {
                                 Expr bits = Magnitudes(vectors[0]);
                                 for (const Expr vector : vectors | std::views::drop(1))
                                   bits = bits | Magnitudes(vector);
                                 return Select(AnyLane(bits > 0), Convert(end, Rep::kU16), length);
                               });
  return Min(Convert(found, Rep::kIndex), runs.length);
}

Expr IsAllFinite(KernelBuilder& kernel, const Runs& runs) {
  const Expr sample = Magnitudes(runs.load(kernel.pool().Lane(runs.lanes()))[0]);
  const Expr largest = runs.Fold(kernel, Spread(Like(sample, 0), sample->lanes),
                                 [](Expr most, const Exprs& vectors, Expr) {
                                   for (const Expr x : vectors) most = Max(most, Magnitudes(x));
                                   return most;
                                 });
  const int exponent_bits = sample->rep == Rep::kU64 ? 11 : 8;
  return ~AnyLane(Equal(~largest >> (BitWidth(sample->rep) - exponent_bits), 0));
}

}  // namespace hlorun::codegen::cpu
