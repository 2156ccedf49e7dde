#include "codegen/cpu/schedules/matmul_depth.h"

#include "codegen/kernel/index.h"

namespace hlorun::codegen::cpu {
namespace {

// Packing reads memory in the order of the depth. A sum over a batch would have that axis last.
void SortDepthByStride(MatmulPlan& plan) {
  const std::vector<Expr> nodes = NodesOf(Exprs{plan.a, plan.b});
  std::ranges::stable_sort(plan.depth, std::greater(), [&](const Axis& axis) {
    int64_t strides = 0;
    for (const Expr x : nodes) {
      if (x->Is(Code::kLoad))
        strides += std::abs(StrideAlong(x->operands[1], axis.variable).value_or(0));
    }
    return strides;
  });
}

// The pixels under one row of a window are adjacent, so their few channels can be packed as one
// run. Only the test for padding tells the two axes apart, and it can be put in terms of the run.
void JoinShortAxis(MatmulPlan& plan) {
  constexpr int64_t kLongRun = 16;
  if (plan.depth.size() < 2 || plan.depth.back().extent >= kLongRun) return;
  const Axis low = plan.depth.back(), high = plan.depth[plan.depth.size() - 2];
  const Axis run = Axis::Make(*plan.a->pool, high.extent * low.extent, Role::kReduced);
  const Exprs tested = Transformed({plan.a, plan.b}, [&](Expr x) {
    if ((!x->Is(Code::kLess) && !x->Is(Code::kLessEqual)) || x->operands[0]->rep != Rep::kIndex)
      return x;
    const Expr margin = x->operands[1] - x->operands[0] - (x->Is(Code::kLess) ? 1 : 0);
    const std::optional<int64_t> stride = StrideAlong(margin, high.variable);
    if (stride == 1) return margin * low.extent + low.variable >= 0;
    return stride == -1 ? (margin + 1) * low.extent - low.variable > 0 : x;
  });
  const Exprs digits = {FloorDiv(run.variable, low.extent), Mod(run.variable, low.extent)};
  const Exprs joined = Substitution().With({high.variable, low.variable}, digits)(tested);
  if (std::ranges::any_of(NodesOf(joined),
                          [&](Expr x) { return x == digits[0] || x == digits[1]; }))
    return;
  std::tie(plan.a, plan.b) = std::pair(joined[0], joined[1]);
  plan.depth.pop_back();
  plan.depth.back() = run;
}

bool IsMasked(Expr x) { return x->Is(Code::kSelect) && x->operands[2]->IsConstant(0); }

// The type that a factor was widened to s32 from, or else its own.
Rep NarrowRep(Expr x) {
  if (IsMasked(x)) return NarrowRep(x->operands[1]);
  return x->rep == Rep::kS32 && x->Is(Code::kConvert) ? x->operands[0]->rep : x->rep;
}

bool FitsInS16(Expr x) {
  return x->rep == Rep::kS32 && (BitWidth(NarrowRep(x)) <= 8 || NarrowRep(x) == Rep::kS16);
}

// Whether `x` is an f32 whose low half is known to be zero.
bool FitsInBF16(Expr x) {
  if (x->rep != Rep::kF32) return false;
  switch (x->code) {
    case Code::kConstant: return (x->bits() & 0xffff) == 0;
    case Code::kSelect: return FitsInBF16(x->operands[1]) && FitsInBF16(x->operands[2]);
    case Code::kConvert: return BitWidth(x->operands[0]->rep) <= 8;
    case Code::kBitcast: {
      const Expr bits = x->operands[0];
      return (bits->Is(Code::kShiftLeft) && bits->operands[1]->IsConstant(16)) ||
             (bits->Is(Code::kAnd) && bits->operands[1] == Like(bits, 0xffff0000));
    }
    default: return false;
  }
}

// One axis of the depth, cut into groups of `size` steps. A last one that is short gets zeros.
struct Grouping {
  Axis steps, groups;
  int64_t size;

  int64_t bits() const { return 32 / size; }
  Expr StepAt(int64_t i) const { return groups.variable * size + i; }
  Expr At(Expr x, int64_t i) const { return Substitution().With(steps.variable, StepAt(i))(x); }

  // The load that `factor` widens, if its elements are just what a word holds.
  Expr FieldLoad(Expr factor) const {
    if (factor->Is(Code::kBitcast) && factor->operands[0]->Is(Code::kShiftLeft))
      factor = factor->operands[0]->operands[0];
    if (!factor->Is(Code::kConvert) || IsFloat(factor->rep)) return {};
    const Expr source = factor->operands[0];
    return source->Is(Code::kLoad) && BitWidth(source->rep) == bits() ? source : Expr();
  }

  // One load of each word, if memory holds the steps side by side.
  Expr LoadedWords(Expr factor, Rep word) const {
    if (IsMasked(factor) && !DependsOn(factor->operands[0], steps.variable)) {
      const Expr words = LoadedWords(factor->operands[1], word);
      return words ? Select(factor->operands[0], words, 0) : words;
    }
    const Expr load = FieldLoad(factor);
    if (!load || steps.extent % size != 0) return {};
    const Expr array = load->operands[0], first = At(load->operands[1], 0);
    if (StrideAlong(load->operands[1], steps.variable) != 1 ||
        KnownAlignment(first, size) != size || array->element_count() % size != 0)
      return {};
    return Load(array->pool->Array(word, array->slot(), array->element_count() / size,
                                   array->byte_offset()),
                FloorDiv(first, size), load->has_moment() ? load->operands[2] : Expr());
  }

  Expr Words(Expr factor) const {
    const bool is_float = IsFloat(factor->rep);
    if (const Expr loaded = LoadedWords(factor, is_float ? Rep::kU32 : Rep::kS32)) return loaded;
    Expr word;
    for (int64_t i = 0; i < size; ++i) {
      const Expr value = Select(StepAt(i) < steps.extent, At(factor, i), 0);
      const Expr field = is_float ? Bitcast(value, Rep::kU32) >> (i == 0 ? 16 : 0)
                                  : (value & ((1 << bits()) - 1)) << (i * bits());
      word = word ? word | field : field;
    }
    return word;
  }
};

// The innermost axis, unless another needs far fewer zeros, as beside a window of three.
Axis& AxisToGroup(Axes& depth, int64_t size) {
  constexpr double kNegligibleGrowth = 1.1;
  const auto growth = [&](const Axis& axis) {
    return std::max(kNegligibleGrowth, static_cast<double>(RoundUp(axis.extent, size)) /
                                           static_cast<double>(axis.extent));
  };
  return *std::ranges::min_element(depth | std::views::reverse, {}, growth);
}

// Processors multiply two or four pairs of narrow numbers faster than one pair of wide ones.
void GroupSteps(const Target& target, MatmulPlan& plan) {
  if (plan.depth.empty() || plan.column_count() == 1) return;
  if (target.multiplies_bf16 && FitsInBF16(plan.a) && FitsInBF16(plan.b)) {
    plan.multiply_add = Code::kAddBF16Products;
  } else if (FitsInS16(plan.a) && FitsInS16(plan.b)) {
    const bool takes_bytes = target.multiplies_bytes && BitWidth(NarrowRep(plan.a)) <= 8 &&
                             NarrowRep(plan.b) == Rep::kS8;
    plan.multiply_add = takes_bytes ? Code::kAddByteProducts : Code::kAddPairProducts;
    plan.is_a_raised = takes_bytes && NarrowRep(plan.a) == Rep::kS8;
  } else {
    return;
  }
  const int64_t size = plan.multiply_add == Code::kAddByteProducts ? 4 : 2;
  Axis& axis = AxisToGroup(plan.depth, size);
  const Grouping grouping{
      axis, Axis::Make(*plan.a->pool, CeilDiv(axis.extent, size), Role::kReduced), size};
  axis = grouping.groups;
  plan.a = grouping.Words(plan.a);
  plan.b = grouping.Words(plan.b);
  if (plan.is_a_raised) plan.a = plan.a ^ MatmulPlan::kRaisedZeros;
}

}  // namespace

void ArrangeDepth(const Target& target, MatmulPlan& plan) {
  SortDepthByStride(plan);
  JoinShortAxis(plan);
  GroupSteps(target, plan);
}

}  // namespace hlorun::codegen::cpu
