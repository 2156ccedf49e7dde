// The counter-based generators of Salmon et al., "Parallel Random Numbers: As Easy as 1, 2, 3",
// with counters dealt out to elements as XLA deals them.
#include <bit>
#include <cmath>
#include <numbers>

#include "interpreter/arrays.h"
#include "interpreter/ops.h"

namespace hlorun::interpreter {
namespace {

uint32_t Low(uint64_t value) { return static_cast<uint32_t>(value); }
uint32_t High(uint64_t value) { return static_cast<uint32_t>(value >> 32); }

std::array<uint32_t, 2> ThreeFry(uint64_t key, uint64_t counter) {
  constexpr std::array kRotations = {13, 15, 26, 6, 17, 29, 16, 24};
  const std::array<uint32_t, 3> keys = {Low(key), High(key), Low(key) ^ High(key) ^ 0x1BD11BDA};
  uint32_t a = Low(counter) + keys[0], b = High(counter) + keys[1];
  for (uint32_t round = 0; round < 20; ++round) {
    a += b;
    b = std::rotl(b, kRotations[round % 8]) ^ a;
    if (round % 4 != 3) continue;
    const uint32_t injection = round / 4 + 1;
    a += keys[injection % 3];
    b += keys[(injection + 1) % 3] + injection;
  }
  return {a, b};
}

std::array<uint32_t, 4> Philox(uint64_t key, __uint128_t counter) {
  auto words = std::bit_cast<std::array<uint32_t, 4>>(counter);
  for (uint32_t round = 0; round < 10; ++round) {
    const uint64_t first = uint64_t{0xD2511F53} * words[0],
                   second = uint64_t{0xCD9E8D57} * words[2];
    words = {High(second) ^ words[1] ^ (Low(key) + round * 0x9E3779B9), Low(second),
             High(first) ^ words[3] ^ (High(key) + round * 0xBB67AE85), Low(first)};
  }
  return words;
}

uint64_t Word64(std::span<const uint32_t> words, size_t i) {
  return uint64_t{words[2 * i + 1]} << 32 | words[2 * i];
}

// Each returns how many counters it used.
int64_t FillWithPhilox(uint64_t key, __uint128_t counter, bool wide, std::vector<uint64_t>& bits) {
  const size_t per_counter = wide ? 2 : 4;
  for (size_t i = 0; i < bits.size(); ++i) {
    const auto words = Philox(key, counter + i / per_counter);
    bits[i] = wide ? Word64(words, i % 2) : words[i % 4];
  }
  return CeilDiv(std::ssize(bits), wide ? 2 : 4);
}

int64_t FillWithThreeFry(uint64_t key, uint64_t counter, bool wide, Dims dims,
                         std::vector<uint64_t>& bits) {
  if (wide) {
    for (size_t i = 0; i < bits.size(); ++i) bits[i] = Word64(ThreeFry(key, counter + i), 0);
    return std::ssize(bits);
  }
  // Neighbours along the first even dimension, or else along the longest, share a counter.
  if (dims.empty()) dims = {1};
  const auto* even = std::ranges::find_if(dims, [](int64_t size) { return size % 2 == 0; });
  const int64_t split = (even != dims.end() ? even : std::ranges::max_element(dims)) - dims.begin();
  Dims pairs = dims;
  pairs[split] = CeilDiv(dims[split], 2);
  ForEachIndex(dims, [&](Dims index, int64_t at) {
    const int64_t half = index[split] % 2;
    index[split] /= 2;
    bits[at] = ThreeFry(key, counter + Flatten(index, pairs))[half];
  });
  return Product(pairs);
}

// The top `digits` bits, as a number in [0, 1).
double Fraction(uint64_t bits, int digits) {
  return std::ldexp(static_cast<double>(bits >> (64 - digits)), -digits);
}

}  // namespace

Literal RngBitGenerator(const Instruction& x, const Literal& state) {
  const Shape& shape = x.shape.elements[1];
  const bool wide = BitWidth(shape.type) == 64;
  const uint64_t key = state.Get(0).bits;
  // A state of two words lends its key as the high half of Philox's counter.
  __uint128_t counter =
      __uint128_t{state.Get(state.size() > 2 ? 2 : 0).bits} << 64 | state.Get(1).bits;
  std::vector<uint64_t> bits(shape.size());
  const bool is_three_fry = x.attrs<RngBitGeneratorAttrs>().algorithm == RngAlgorithm::kThreeFry;
  counter += is_three_fry ? FillWithThreeFry(key, state.Get(1).bits, wide, shape.dims, bits)
                          : FillWithPhilox(key, counter, wide, bits);
  Literal next = state.Clone();
  next.Set(1, {static_cast<uint64_t>(counter)});
  if (state.size() > 2 && !is_three_fry) next.Set(2, {static_cast<uint64_t>(counter >> 64)});
  const Shape words(IntegerType(BitWidth(shape.type), false), shape.dims);
  return Literal::Tuple({next, BitcastConverted(FromNumbers(words, bits), shape)});
}

// Each element takes one Philox counter, which gives it two 64-bit words.
Literal Rng(const Instruction& x, Values operands, uint64_t seed, uint64_t& position) {
  const Type type = x.type();
  const Scalar a = operands[0].Get(0), b = operands[1].Get(0);
  const __uint128_t first = __uint128_t{seed} << 64 | position;
  Literal result(x.shape);
  position += result.size();
  for (int64_t i = 0; i < result.size(); ++i) {
    const auto words = Philox(seed, first + i);
    const uint64_t bits = Word64(words, 0);
    if (!IsFloat(type)) {
      const uint64_t range = type == Type::kPred ? 2 : b.bits - a.bits;
      const uint64_t low = type == Type::kPred ? 0 : a.bits;
      result.Set(i, IntegerScalar(type, low + (range == 0 ? 0 : bits % range)));
    } else if (x.attrs<RngAttrs>().distribution == Distribution::kUniform) {
      const double low = ToDouble(type, a), high = ToDouble(type, b);
      const Scalar value = MakeScalar(type, low + Fraction(bits, 53) * (high - low));
      result.Set(i, ToDouble(type, value) < high ? value : a);  // rounding may have reached the end
    } else {
      const double radius = std::sqrt(-2 * std::log(1 - Fraction(bits, 53)));
      const double normal =
          radius * std::cos(2 * std::numbers::pi * Fraction(Word64(words, 1), 53));
      result.Set(i, MakeScalar(type, ToDouble(type, a) + ToDouble(type, b) * normal));
    }
  }
  return result;
}

}  // namespace hlorun::interpreter
