// Ops at the sizes and in the forms for which a GPU has schedules of their own.
#include "fuzz/scope.h"
#include "ir/patterns.h"

namespace hlorun::fuzz {
namespace {

Value OfLongLines(Scope& s) {
  const int64_t before = s.dice.Of({1, 1, 2, 3}), after = s.dice.Of({1, 1, 1, 2, 8, 33});
  Dims dims = {before, s.dice.Between(2000, 120000) / (before * after), after};
  if (after == 1) dims.pop_back();
  s.Keep(s.Shaped(s.dice.AnyType(), dims));
  return s.dice.Of(LineMakers())(s);
}

// Rows that are too long for the registers of a block.
Value OfVeryLongRows(Scope& s) {
  Value x = s.Summable(s.Shaped(Type::kF32, {2, s.dice.Between(40000, 60000)}));
  return s.b.Subtract(x, s.b.Broadcast(s.b.Sum(x, {1}), x->dims(), {0}));
}

// Several reductions of one array, over the same dimensions.
Value Siblings(Scope& s) {
  const Type type = s.dice.Of({Type::kF32, Type::kBF16, Type::kS32, Type::kF64});
  Value x = s.b.Make(Op::kOptBarrier,
                     {s.Summable(s.Shaped(type, s.dice.Sizes(3, s.dice.Of({500, 60000}))))});
  const Dims dimensions = s.dice.Subset(3);
  Operands totals;
  for (int64_t count = s.dice.Between(2, 5); count > 0; --count) {
    totals.push_back(s.b.Reduce(s.dice.OneIn(2) ? x : s.b.Multiply(x, x),
                                s.Summable(s.Shaped(type)), dimensions,
                                MakeCombiner(s, type, true)));
  }
  return s.b.Tuple(totals);
}

Value Roll(Scope& s) {
  Value x = s.Shaped(s.dice.AnyType(), {s.dice.Between(2, 24), 4 * s.dice.Between(1, 9)});
  const int64_t d = s.dice.Below(2), size = x->dims()[d], cut = s.dice.Between(1, size - 1);
  Value rolled = s.b.Concatenate({s.b.Slice(x, d, cut, size), s.b.Slice(x, d, 0, cut)}, d);
  return s.b.Select(s.Shaped(Type::kPred, x->dims()), rolled, x);
}

// Some indices are out of range, and a run of equal ones may be of any length.
Value CollidingScatter(Scope& s) {
  const Type type = s.dice.OneIn(3) ? s.dice.Of({Type::kS32, Type::kU32, Type::kS64, Type::kU64})
                                    : s.dice.AnyType();
  const int64_t places = s.dice.Of({1, 3, 20, 100, 3000}), width = s.dice.Of({1, 1, 3, 8}),
                count = s.dice.Between(65, s.dice.Of({200, 2500, 9000}));
  Literal indices(Shape(Type::kS32, {count}));
  for (int64_t i = 0; i < count; ++i)
    indices.Set(i, MakeScalar(Type::kS32,
                              static_cast<double>(s.dice.Between(-1, s.dice.Below(places + 1)))));
  Computation* combiner = MakeCombiner(s, type, true);
  Value array = s.Shaped(type, {places, width}), updates = s.Shaped(type, {count, width});
  if (CombinerOp(*combiner) == Op::kAdd) {
    array = s.Summable(array);
    updates = s.Summable(updates);
  }
  const ScatterAttrs rows{
      {.window_dims = {1}, .collapsed_dims = {0}, .start_index_map = {0}, .index_vector_dim = 1}};
  return s.b.Make(Op::kScatter, {array, s.b.Constant(std::move(indices)), updates}, rows, {},
                  {combiner});
}

}  // namespace

std::span<const Maker> LargeMakers() {
  static constexpr auto kMakers = std::to_array<Maker>(
      {OfLongLines, OfLongLines, OfLongLines, CollidingScatter, CollidingScatter, OfVeryLongRows,
       Siblings, Roll, MakeAttention, MakeAttention, MakeMatrixProduct, MakeMatrixProduct});
  return kMakers;
}

}  // namespace hlorun::fuzz
