#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>

namespace hlorun {

// The numbers of std::mt19937_64, which goldens depend on. It makes a state's worth at a time, in
// loops that vectorize, and so takes a third of the time.
class MersenneTwister {
 public:
  static constexpr int64_t kWords = 312;

  explicit MersenneTwister(uint64_t seed);

  uint64_t operator()() { return Take(1)[0]; }
  // The next numbers: at least one, and no more than `most` or kWords.
  std::span<const uint64_t> Take(int64_t most) {
    if (taken_ == kWords) Refill();
    const int64_t count = std::min(most, kWords - taken_);
    return std::span(numbers_).subspan(std::exchange(taken_, taken_ + count), count);
  }

 private:
  void Refill();

  std::array<uint64_t, kWords + 1> state_;  // the last repeats the first
  std::array<uint64_t, kWords> numbers_;
  int64_t taken_ = kWords;
};

}  // namespace hlorun
