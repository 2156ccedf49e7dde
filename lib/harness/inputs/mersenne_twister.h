#pragma once

#include <array>
#include <cstdint>

namespace hlorun {

// The numbers of std::mt19937_64, which goldens depend on. It makes a state's worth at a time, in
// loops that vectorize, and so takes a third of the time.
class MersenneTwister {
 public:
  explicit MersenneTwister(uint64_t seed);

  uint64_t operator()() {
    if (taken_ == kWords) Refill();
    return numbers_[taken_++];
  }

 private:
  static constexpr int kWords = 312;

  void Refill();

  std::array<uint64_t, kWords + 1> state_;  // the last repeats the first
  std::array<uint64_t, kWords> numbers_;
  int taken_ = kWords;
};

}  // namespace hlorun
