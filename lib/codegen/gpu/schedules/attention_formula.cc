#include "codegen/gpu/schedules/attention_formula.h"

#include "codegen/gpu/schedules/fragments.h"
#include "codegen/gpu/schedules/thread_group.h"
#include "codegen/kernel/evaluator.h"
#include "codegen/kernel/index.h"
#include "ir/patterns.h"
#include "passes/fuse/attention.h"

namespace hlorun::codegen::gpu {
namespace {

class Builder {
 public:
  Builder(Pool& pool, const Computation& fused)
      : pool_(pool),
        fused_(fused),
        attention_(AttentionOfKernel(fused).value()),
        evaluator_(pool),
        point_(attention_.scores->rank()) {}

  AttentionFormula Build() && {
    AddScores();
    for (const Instruction* x : attention_.members) {
      if (x->Is(Op::kReduce)) AddReduction(*x);
    }
    AddWeightedSum();
    int64_t slot = std::ssize(fused_.parameters());
    for (const Instruction* x :
         fused_.root->Is(Op::kTuple) ? fused_.root->operands : Operands{fused_.root}) {
      const bool is_of_row = attention_.IsOfRow(x);
      const Exprs index = is_of_row ? IndexOf(*x) : IndexOfSum(*x);
      std::vector<Write>& writes = is_of_row ? formula_.writes_of_rows : formula_.writes_of_sums;
      writes = Join(std::move(writes),
                    Storage::InSlot(pool_, slot++, x->shape)
                        .WritesOf(Flatten(pool_, index, x->dims()), evaluator_.At(*x, index)));
    }
    return std::move(formula_);
  }

 private:
  Exprs AddAxes(Axes& axes, const DotSide& side, const Dims& dimensions) {
    Exprs index;
    for (const int64_t size : Pick(side.array->dims(), dimensions))
      index.push_back(size == 1 ? pool_.Index(0)
                                : axes.emplace_back(Axis::Make(pool_, size)).variable);
    return index;
  }

  // Of a member, at the current query and key.
  Exprs IndexOf(const Instruction& x) {
    const Dims& order = attention_.orders.at(&x);
    return Unflatten(Flatten(pool_, Pick(point_, order), Pick(attention_.scores->dims(), order)),
                     x.dims());
  }

  Exprs IndexOfSum(const Instruction& x) {
    if (&x == attention_.weighted_sum) return index_of_sum_;
    const Exprs source = IndexOfSum(*x.operand(0));
    return x.Is(Op::kTranspose) ? Pick(source, x.dimensions())
                                : ReshapeIndex(pool_, source, x.operand(0)->dims(), x.dims());
  }

  AttentionFormula::Factor FactorOf(const Instruction& dot, const DotSide& side, const Exprs& batch,
                                    const Exprs& contracted, const Exprs& free) {
    Exprs index(side.array->rank());
    Place(index, Join(side.batch, side.contracted, side.free), Join(batch, contracted, free));
    const Element x = evaluator_.At(*side.array, index);
    const Type type = TensorCoreType(dot).value();
    return {type,
            HalfBits(type, Convert(Convert(x, FactorType(x.type, dot.type())), Type::kF32).value)};
  }

  Expr DefineAsVariable(const Instruction& x) {
    const Expr variable = pool_.Variable("total", Rep::kF32);
    evaluator_.Define(x, Convert(Element{Type::kF32, variable}, x.type()));
    return variable;
  }

  void AddScores() {
    const DotSide queries = attention_.queries(), keys = attention_.keys();
    const Exprs batch = AddAxes(formula_.batch, keys, keys.batch),
                query = AddAxes(formula_.queries, queries, queries.free),
                key = AddAxes(formula_.keys, keys, keys.free),
                depth = AddAxes(formula_.depth, keys, keys.contracted);
    Place(point_, Join(Sequence(std::ssize(batch)), queries.free_in_result, keys.free_in_result),
          Join(batch, query, key));
    formula_.query = FactorOf(*attention_.scores, queries, batch, depth, query);
    formula_.key = FactorOf(*attention_.scores, keys, batch, depth, key);
    formula_.score = DefineAsVariable(*attention_.scores);
  }

  // The first in which all totals that `x` needs are known.
  AttentionFormula::Sweep& SweepFor(Expr x) {
    std::vector<AttentionFormula::Sweep>& sweeps = formula_.sweeps;
    size_t first = 0;
    for (size_t i = 0; i < sweeps.size(); ++i) {
      for (const Reduction& earlier : sweeps[i].reductions) {
        if (DependsOn(x, earlier.totals[0])) first = i + 1;
      }
    }
    return first < sweeps.size() ? sweeps[first] : sweeps.emplace_back();
  }

  Expr ForEachKey(Expr x) const {
    return WithSharedDivisors({x}, Join(Exprs{formula_.score}, VariablesOf(formula_.keys)))[0];
  }

  void AddReduction(const Instruction& x) {
    const auto f32 = [&](const Instruction& operand, const Exprs& index) {
      return Convert(evaluator_.At(operand, index), Type::kF32).value;
    };
    const Op op = CombinerOp(*x.called[0]).value();
    const Element left{Type::kF32, pool_.Variable("left", Rep::kF32)},
        right{Type::kF32, pool_.Variable("right", Rep::kF32)};
    const Reduction reduction{
        .terms = {ForEachKey(f32(*x.operand(0), IndexOf(*x.operand(0))))},
        .initial = {f32(*x.operand(1), {})},
        .left = {left.value},
        .right = {right.value},
        .combined = {Arithmetic(op, left, right).value},
        .identity = {ConstantElement(pool_, Type::kF32, IdentityOf(op, Type::kF32).value()).value},
        .totals = {DefineAsVariable(x)}};
    SweepFor(reduction.terms[0]).reductions.push_back(reduction);
  }

  void AddWeightedSum() {
    const Instruction& dot = *attention_.weighted_sum;
    const DotSide weights = attention_.weights(), values = attention_.values();
    const Exprs index = IndexOf(*weights.array), batch = Pick(index, weights.batch),
                key = Pick(index, weights.contracted), query = Pick(index, weights.free),
                width = AddAxes(formula_.width, values, values.free);
    formula_.weight = FactorOf(dot, weights, batch, key, query);
    formula_.weight.bits = ForEachKey(formula_.weight.bits);
    formula_.value = FactorOf(dot, values, batch, key, width);
    formula_.weighted_sum = DefineAsVariable(dot);
    SweepFor(formula_.weight.bits).sums_values = true;
    index_of_sum_.resize(dot.rank());
    Place(index_of_sum_,
          Join(Sequence(std::ssize(batch)), weights.free_in_result, values.free_in_result),
          Join(batch, query, width));
  }

  Pool& pool_;
  const Computation& fused_;
  const Attention attention_;
  Evaluator evaluator_;
  Exprs point_, index_of_sum_;  // in the results of the two dots
  AttentionFormula formula_;
};

}  // namespace

AttentionFormula AttentionFormula::Of(Pool& pool, const Computation& fused) {
  return Builder(pool, fused).Build();
}

}  // namespace hlorun::codegen::gpu
