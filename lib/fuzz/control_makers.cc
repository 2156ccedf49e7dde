#include "fuzz/scope.h"

namespace hlorun::fuzz {
namespace {

// The same array may be there twice, and several often have one shape, so that they can swap.
Operands SomeArrays(Scope& s) {
  Operands arrays = {s.Any()};
  for (int64_t more = s.dice.Below(4); more > 0; --more)
    arrays.push_back(s.dice.OneIn(2) ? s.Shaped(arrays.back()->shape) : s.Any());
  return arrays;
}

// Random values of the shapes of `like`, made from `inputs`.
Operands Body(Scope& outer, Builder& b, const Operands& inputs, const Operands& like,
              bool is_run_by_all) {
  Scope s(outer.dice, b, outer.most_elements, outer.depth + 1);
  s.communicates = outer.communicates && is_run_by_all;
  for (const int64_t i : s.dice.Permutation(std::ssize(inputs))) s.Keep(inputs[i]);
  s.Grow(s.dice.Below(4));
  Operands results;
  for (const Instruction* x : like) {
    results.push_back(s.Shaped(x->shape));
    if (!s.dice.OneIn(3)) continue;
    s.Keep(results.back());
    s.Grow(1);
  }
  return results;
}

Value Loop(Scope& s) {
  const Operands initial = SomeArrays(s);
  return s.b.Tuple(s.b.CountedLoop(s.dice.OneIn(2) ? s.dice.Below(5) : s.dice.Between(9, 10),
                                   initial, [&](Builder& b, Value count, const Operands& state) {
                                     return Body(s, b, Join(state, Operands{count}), state, true);
                                   }));
}

Value Conditional(Scope& s) {
  const bool is_indexed = s.dice.OneIn(2);
  const Operands like = SomeArrays(s);
  Operands operands = {s.Shaped(is_indexed ? Type::kS32 : Type::kPred)};
  const bool is_uniform = s.communicates && s.dice.OneIn(2);
  if (is_uniform) {
    operands[0] =
        s.b.Make(Op::kAllReduce, operands, CollectiveAttrs{.channel = 1, .uses_global_ids = true},
                 operands[0]->shape, {s.b.Combiner(Op::kXor, operands[0]->type())});
  }
  std::vector<Computation*> branches;
  for (int64_t left = is_indexed ? 3 : 2; left > 0; --left) {
    operands.push_back(s.b.Tuple(s.dice.OneIn(2) ? like : SomeArrays(s)));
    branches.push_back(
        s.b.Subcomputation("branch", {operands.back()->shape}, [&](Builder& b, const Operands& p) {
          return b.Tuple(Body(s, b, b.Elements(p[0]), like, is_uniform));
        }));
  }
  if (!is_indexed)
    return s.b.Make(Op::kConditional, operands, NoAttrs(), {}, {branches[0], branches[1]});
  return s.b.Make(Op::kConditional, operands, NoAttrs(), {},
                  {branches[0], branches[1], branches[2]});
}

Value CallOrFusion(Scope& s) {
  const Operands arguments = SomeArrays(s);
  std::vector<Shape> parameters;
  for (const Instruction* argument : arguments) parameters.push_back(argument->shape);
  Computation* callee =
      s.b.Subcomputation("callee", parameters, [&](Builder& b, const Operands& p) {
        Scope inner(s.dice, b, s.most_elements, s.depth + 1);
        for (Value parameter : p) inner.Keep(parameter);
        inner.Grow(s.dice.Between(1, 4));
        Value last = inner.Any();
        return s.dice.OneIn(3) ? b.Tuple({last, inner.Any()}) : last;
      });
  if (s.dice.is_portable() || s.dice.OneIn(3))
    return s.b.Make(Op::kCall, arguments, NoAttrs(), {}, {callee});
  return s.b.Make(Op::kFusion, arguments, FusionAttrs(), {}, {callee});
}

Value Barrier(Scope& s) { return s.b.Unary(Op::kOptBarrier, s.b.Tuple(SomeArrays(s))); }

}  // namespace

std::span<const Maker> ControlMakers() {
  static constexpr auto kMakers =
      std::to_array<Maker>({Loop, Loop, Loop, Conditional, CallOrFusion, CallOrFusion, Barrier});
  return kMakers;
}

}  // namespace hlorun::fuzz
