// Products for a GPU's tensor cores and libraries, and a CPU's bf16 instruction. The terms of each
// sum are small whole multiples of one power of two, so that it is exact in any order.
#include <cmath>

#include "fuzz/scope.h"

namespace hlorun::fuzz {
namespace {

// An operand of a dot: one dimension of batch, one free and one contracted, in any order.
struct Factor {
  Value array;
  int64_t batch, free, contracted;
};

Factor Shuffled(Scope& s, Type type, const Dims& sizes) {
  const Dims order = s.dice.Permutation(3), place = InversePermutation(order);
  Value array = s.Summable(s.Shaped(type, Pick(sizes, order)));
  // A plain array goes to shared memory by another way than an expression.
  if (s.dice.OneIn(2)) array = s.b.Make(Op::kOptBarrier, {array});
  return {array, place[0], place[1], place[2]};
}

// As [batch, free of `a`, free of `b`], whichever goes on the left.
Value Multiplied(Scope& s, const Factor& a, const Factor& b, Type type) {
  const DotAttrs attrs{{a.batch}, {a.contracted}, {b.batch}, {b.contracted}};
  return s.dice.OneIn(2)
             ? s.b.Dot(a.array, b.array, attrs, type)
             : s.b.Transpose(s.b.Dot(b.array, a.array, attrs.WithSidesSwapped(), type), {0, 2, 1});
}

// Scales the first few rows, or columns, by a power of two.
void Shrink(Scope& s, Factor& factor, int exponent) {
  Builder& b = s.b;
  Value x = factor.array, place = b.Iota(Shape(Type::kS32, x->dims()), factor.free);
  const auto count = static_cast<double>(s.dice.Between(1, x->dims()[factor.free]));
  factor.array = b.Select(b.Compare(Direction::kLt, place, b.Like(place, count)),
                          b.Multiply(x, b.Like(x, std::ldexp(1, exponent))), x);
}

int64_t SizeUpTo(Scope& s, int64_t least, int64_t most) {
  const int64_t size = s.dice.Between(least, most);
  return s.dice.OneIn(2) ? RoundUp(size, s.dice.Of({8, 16, 64})) : size;
}

// One step from scores towards weights, which leaves whole numbers.
Value Reweighted(Scope& s, Value x) {
  Builder& b = s.b;
  const auto across_keys = [&](Op op, Value terms, double initial) {
    Value total =
        b.Reduce(terms, b.Splat(Shape(x->type()), initial), {2}, b.Combiner(op, x->type()));
    if (s.dice.OneIn(3)) s.Keep(total);
    return b.Broadcast(total, x->dims(), {0, 1});
  };
  Value small = b.Make(Op::kClamp, {b.Like(x, -3), x, b.Like(x, 3)});
  switch (s.dice.Below(5)) {
    case 0: return b.Subtract(x, across_keys(s.dice.Of({Op::kMaximum, Op::kMinimum}), x, 1));
    case 1: {
      Value total = across_keys(Op::kAdd, b.Unary(Op::kAbs, small), 1);
      return b.Unary(Op::kFloor, b.Divide(b.Multiply(small, b.Like(x, 512)), total));
    }
    case 2: {
      const Shape places(Type::kS32, x->dims());
      return b.Select(b.Compare(Direction::kGe, b.Iota(places, 1), b.Iota(places, 2)), x,
                      b.Like(x, s.dice.Of({-2, 0, 0})));
    }
    case 3: {
      const Dims kept = s.dice.Subset(3);
      Value bias = s.Summable(s.Shaped(x->type(), Pick(x->dims(), kept)));
      return b.Add(x, b.Broadcast(bias, x->dims(), kept));
    }
    default: return small;
  }
}

}  // namespace

Value MakeAttention(Scope& s) {
  const Type half = s.dice.Of({Type::kBF16, Type::kF16});
  const bool has_many_heads = s.dice.OneIn(12);
  const int64_t batch = has_many_heads ? 128 : s.dice.Of({1, 2, 3}),
                queries =
                    has_many_heads ? s.dice.Between(33, 64) : SizeUpTo(s, 1, s.dice.Of({8, 40})),
                keys = has_many_heads ? 17 : SizeUpTo(s, 16, s.dice.Of({40, 300})),
                depth = has_many_heads ? 8 : SizeUpTo(s, 1, 40),
                width = has_many_heads ? 5 : SizeUpTo(s, 1, 40);
  const Factor query = Shuffled(s, half, {batch, queries, depth}),
               key = Shuffled(s, s.dice.OneIn(5) && half == Type::kBF16 ? Type::kF8E4M3FN : half,
                              {batch, keys, depth}),
               value = Shuffled(s, half, {batch, width, keys});
  Value x = Multiplied(s, query, key, s.dice.OneIn(3) ? half : Type::kF32);
  for (int64_t steps = s.dice.Below(5); steps > 0; --steps) x = Reweighted(s, x);
  return Multiplied(s, {s.b.Convert(x, half), 0, 1, 2}, value, Type::kF32);
}

Value MakeMatrixProduct(Scope& s) {
  const Type half = s.dice.Of({Type::kBF16, Type::kBF16, Type::kF16, Type::kF32});
  const int64_t batch = s.dice.Of({1, 1, 2}), depth = SizeUpTo(s, 16, s.dice.Of({70, 600}));
  Factor thin = Shuffled(s, half, {batch, SizeUpTo(s, 2, s.dice.Of({16, 70})), depth});
  const Type stored = s.dice.Of({half, Type::kF8E5M2, Type::kF32});
  Factor wide = Shuffled(s, stored, {batch, SizeUpTo(s, 32, 150), depth});
  if (s.dice.OneIn(3)) wide.array = s.b.Make(Op::kOptBarrier, {s.b.Convert(wide.array, Type::kS8)});
  wide.array = s.b.Convert(wide.array, half);
  // Some tiles then have factors, products or sums that are denormal.
  if (half == Type::kBF16 && !s.dice.is_portable() && s.dice.OneIn(2)) {
    const int exponent = s.dice.Of({0, -12, -64, -130});
    Shrink(s, thin, exponent);
    Shrink(s, wide, std::min(0, static_cast<int>(s.dice.Between(-133, -118)) - exponent));
  }
  return Multiplied(s, thin, wide, s.dice.Of({half, Type::kF32}));
}

}  // namespace hlorun::fuzz
