#include "harness/inputs/mersenne_twister.h"

#include <random>

namespace hlorun {

using Standard = std::mt19937_64;

MersenneTwister::MersenneTwister(uint64_t seed) : state_{seed}, numbers_{} {
  static_assert(kWords == Standard::state_size && kWords == 2 * Standard::shift_size);
  for (int i = 1; i < kWords; ++i)
    state_[i] = Standard::initialization_multiplier * (state_[i - 1] ^ state_[i - 1] >> 62) + i;
}

void MersenneTwister::Refill() {
  constexpr int kHalf = kWords / 2;
  const auto twisted = [&](int i) {
    constexpr uint64_t kLow = (uint64_t{1} << Standard::mask_bits) - 1;
    const uint64_t joined = (state_[i] & ~kLow) | (state_[i + 1] & kLow);
    return joined >> 1 ^ (-(joined & 1) & Standard::xor_mask);
  };
  for (int i = 0; i < kHalf; ++i) state_[i] = state_[i + kHalf] ^ twisted(i);
  state_[kWords] = state_[0];
  for (int i = kHalf; i < kWords; ++i) state_[i] = state_[i - kHalf] ^ twisted(i);
  for (int i = 0; i < kWords; ++i) {
    uint64_t x = state_[i];
    x ^= x >> Standard::tempering_u & Standard::tempering_d;
    x ^= x << Standard::tempering_s & Standard::tempering_b;
    x ^= x << Standard::tempering_t & Standard::tempering_c;
    numbers_[i] = x ^ x >> Standard::tempering_l;
  }
  taken_ = 0;
}

}  // namespace hlorun
