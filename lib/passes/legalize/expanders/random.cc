// ThreeFry-2x32 and Philox-4x32, on whole arrays of counters.
#include <cmath>
#include <numbers>

#include "passes/legalize/expanders/expanders.h"

namespace hlorun::expanders {
namespace {

Value U32(Builder& b, uint32_t value) { return b.Splat(Shape(Type::kU32), Scalar{value}); }
Value U64(Builder& b, uint64_t value) { return b.Splat(Shape(Type::kU64), Scalar{value}); }
Value Xor(Builder& b, Value x, Value y) { return b.Binary(Op::kXor, x, y); }
Value Low(Builder& b, Value x) { return b.Convert(x, Type::kU32); }
Value High(Builder& b, Value x) { return Low(b, b.Binary(Op::kShiftRightLogical, x, U64(b, 32))); }

Value Joined(Builder& b, Value low, Value high) {
  return b.Binary(Op::kOr, b.Convert(low, Type::kU64),
                  b.Binary(Op::kShiftLeft, b.Convert(high, Type::kU64), U64(b, 32)));
}

// The carry out of `sum`, which is `addend` plus something.
Value Carry(Builder& b, Value sum, Value addend) {
  return b.Convert(b.Compare(Direction::kLt, sum, addend), Type::kU64);
}

Operands ThreeFry(Builder& b, Value key, Value counters) {
  return expanders::ThreeFry(b, Operands{Low(b, key), High(b, key)},
                             Operands{Low(b, counters), High(b, counters)});
}

// The four words of each of `count` counters from (low, high) on.
Operands Philox(Builder& b, Value key, Value low, Value high, int64_t count) {
  Value lows = b.Add(b.Iota(Shape(Type::kU64, {count}), 0), low);
  Value highs = b.Add(Carry(b, lows, low), high);
  Operands x = {Low(b, lows), High(b, lows), Low(b, highs), High(b, highs)};
  for (uint32_t round = 0; round < 10; ++round) {
    Value first = U32(b, 0xD2511F53), second = U32(b, 0xCD9E8D57);
    x = {Xor(b, Xor(b, b.Binary(Op::kMulhi, x[2], second), x[1]),
             b.Add(Low(b, key), U32(b, round * 0x9E3779B9))),
         b.Multiply(x[2], second),
         Xor(b, Xor(b, b.Binary(Op::kMulhi, x[0], first), x[3]),
             b.Add(High(b, key), U32(b, round * 0xBB67AE85))),
         b.Multiply(x[0], first)};
  }
  return x;
}

// Deals the arrays out in turn along dimension `d`, and keeps the first `size` places.
Value Interleave(Builder& b, Operands arrays, int64_t d, int64_t size) {
  Dims spread = arrays[0]->dims(), merged = spread;
  spread.insert(spread.begin() + d + 1, 1);
  merged[d] *= std::ssize(arrays);
  for (Value& array : arrays) array = b.Reshape(array, spread);
  return b.Slice(b.Reshape(b.Concatenate(arrays, d + 1), merged), d, 0, size);
}

Value StateWord(Builder& b, Value state, int64_t i) {
  return b.Reshape(b.Slice(state, 0, i, i + 1), {});
}

// The top 53 bits, as a number in [0, 1).
Value Fraction(Builder& b, Value bits) {
  Value top = b.Convert(b.Binary(Op::kShiftRightLogical, bits, U64(b, 11)), Type::kF64);
  return b.Multiply(top, b.Like(top, std::ldexp(1, -53)));
}

}  // namespace

Operands ThreeFry(Builder& b, Operands keys, const Operands& counters) {
  constexpr std::array<uint32_t, 8> kRotations = {13, 15, 26, 6, 17, 29, 16, 24};
  keys.push_back(Xor(b, Xor(b, keys[0], keys[1]), U32(b, 0x1BD11BDA)));
  Operands x = {b.Add(counters[0], keys[0]), b.Add(counters[1], keys[1])};
  for (uint32_t block = 1; block <= 5; ++block) {
    for (const uint32_t rotation : std::span(kRotations).subspan(block % 2 == 1 ? 0 : 4, 4)) {
      x[0] = b.Add(x[0], x[1]);
      x[1] = Xor(b, x[0],
                 b.Binary(Op::kOr, b.Binary(Op::kShiftLeft, x[1], U32(b, rotation)),
                          b.Binary(Op::kShiftRightLogical, x[1], U32(b, 32 - rotation))));
    }
    x = {b.Add(x[0], keys[block % 3]), b.Add(x[1], b.Add(keys[(block + 1) % 3], U32(b, block)))};
  }
  return x;
}

Value RngBitGenerator(Builder& b, const Instruction& x) {
  const Shape& shape = x.shape.elements[1];
  const int64_t size = shape.size();
  const bool wide = BitWidth(shape.type) == 64;
  Operands state;
  for (int64_t i = 0; i < x.operand(0)->dims()[0]; ++i)
    state.push_back(StateWord(b, x.operand(0), i));
  Value key = state[0], counter = state[1], bits = nullptr;

  if (x.attrs<RngBitGeneratorAttrs>().algorithm == RngAlgorithm::kThreeFry) {
    // Narrow results come in pairs, along the first even dimension or else the longest.
    Dims dims = shape.dims.empty() ? Dims{1} : shape.dims;
    auto* paired = std::ranges::find_if(dims, [](int64_t d) { return d % 2 == 0; });
    if (paired == dims.end()) paired = std::ranges::max_element(dims);
    const int64_t whole = std::exchange(*paired, wide ? *paired : CeilDiv(*paired, 2));
    const Operands words = ThreeFry(
        b, key, b.Add(b.Reshape(b.Iota(Shape(Type::kU64, {Product(dims)}), 0), dims), counter));
    bits =
        wide ? Joined(b, words[0], words[1]) : Interleave(b, words, paired - dims.begin(), whole);
    state[1] = b.Add(counter, U64(b, Product(dims)));
  } else {
    const int64_t count = CeilDiv(size, wide ? 2 : 4);
    Operands words = Philox(b, key, counter, state.size() > 2 ? state[2] : key, count);
    if (wide) words = {Joined(b, words[0], words[1]), Joined(b, words[2], words[3])};
    bits = Interleave(b, words, 0, size);
    state[1] = b.Add(counter, U64(b, count));
    if (state.size() > 2) state[2] = b.Add(state[2], Carry(b, state[1], counter));
  }
  for (Value& word : state) word = b.Reshape(word, {1});
  bits = b.Convert(b.Reshape(bits, shape.dims), IntegerType(BitWidth(shape.type), false));
  return b.Tuple({b.Concatenate(state, 0), b.BitcastConvert(bits, shape.type)});
}

// Each element takes one Philox counter, which gives it two 64-bit words.
Value Rng(Builder& b, const Instruction& x) {
  const Type type = x.type();
  Value state = b.Make(Op::kRngGetAndUpdateState, {}, RngStateAttrs{x.shape.size()});
  Value seed = StateWord(b, state, 0);
  const Operands words = Philox(b, seed, StateWord(b, state, 1), seed, x.shape.size());
  Value bits = b.Reshape(Joined(b, words[0], words[1]), x.dims());
  if (type == Type::kPred) return b.Convert(b.Binary(Op::kAnd, bits, U64(b, 1)), type);

  const Type wide = IsFloat(type) ? Type::kF64 : Type::kU64;
  Value first = b.Convert(x.operand(0), wide), second = b.Convert(x.operand(1), wide);
  if (!IsFloat(type)) {
    Value range = b.Binary(Op::kMaximum, b.Subtract(second, first), U64(b, 1));
    return b.Convert(b.Add(first, b.Binary(Op::kRemainder, bits, range)), type);
  }
  Value fraction = Fraction(b, bits);
  if (x.attrs<RngAttrs>().distribution == Distribution::kUniform) {
    Value value = b.Convert(b.Add(first, b.Multiply(fraction, b.Subtract(second, first))), type);
    return b.Select(b.Compare(Direction::kLt, value, x.operand(1)), value, x.operand(0));
  }
  // Box and Muller's transform.
  Value logarithm = b.Unary(Op::kLog, b.Subtract(b.Like(fraction, 1), fraction));
  Value radius = b.Unary(Op::kSqrt, b.Multiply(b.Like(fraction, -2), logarithm));
  Value turn = Fraction(b, b.Reshape(Joined(b, words[2], words[3]), x.dims()));
  Value normal = b.Multiply(
      radius, b.Unary(Op::kCosine, b.Multiply(b.Like(turn, 2 * std::numbers::pi), turn)));
  return b.Convert(b.Add(first, b.Multiply(second, normal)), type);
}

}  // namespace hlorun::expanders
