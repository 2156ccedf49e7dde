// Random choices, weighted toward where compilers go wrong.
#pragma once

#include <random>

#include "ir/values/literal.h"

namespace hlorun::fuzz {

class Dice {
 public:
  // With `fills`, most arrays are about as large as they may be.
  Dice(uint64_t seed, bool is_portable, bool fills = false)
      : random_(seed), is_portable_(is_portable), fills_(fills) {}

  bool is_portable() const { return is_portable_; }
  int64_t Between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % (high - low + 1));
  }
  int64_t Below(int64_t count) { return Between(0, count - 1); }
  bool OneIn(int64_t count) { return Below(count) == 0; }

  template <typename List>
  auto Of(const List& list) {
    return list[Below(std::ssize(list))];
  }
  template <typename T>
  T Of(std::initializer_list<T> list) {
    return list.begin()[Below(std::ssize(list))];
  }

  Dims Permutation(int64_t rank);
  // Ascending, and maybe empty.
  Dims Subset(int64_t rank);
  int64_t Size(int64_t most);
  Dims Sizes(int64_t rank, int64_t most_elements);
  Type AnyType();
  Type IndexType();
  Literal Values(const Shape& shape);

 private:
  Scalar Float(Type type, bool is_wild);

  std::mt19937_64 random_;
  bool is_portable_, fills_;
};

}  // namespace hlorun::fuzz
