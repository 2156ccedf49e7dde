#include "codegen/kernel/index.h"

#include <gtest/gtest.h>

#include <random>

namespace hlorun::codegen {
namespace {

TEST(Index, FlatteningUndoesUnflattening) {
  Pool pool;
  const Dims sizes = {3, 1, 5, 7};
  const Expr position = pool.Variable("i", Rep::kIndex, 1, {0, Product(sizes) - 1});
  EXPECT_EQ(Flatten(pool, Unflatten(position, sizes), sizes), position);
}

TEST(Index, LanesThatCannotCarryStayContiguous) {
  Pool pool;
  const Expr vector = pool.Variable("i", Rep::kIndex, 1, {0, 99});
  EXPECT_EQ(LaneStride(Mod(vector * 8 + pool.Lane(8), 32)), 1);
  EXPECT_EQ(LaneStride(FloorDiv(vector * 8 + pool.Lane(8), 32)), 0);
  EXPECT_EQ(LaneStride(Mod(vector * 8 + pool.Lane(8), 36)), std::nullopt);
}

// Builds random expressions beside their values at one point.
TEST(Index, SimplificationKeepsValuesAndRanges) {
  std::mt19937 random(1);  // NOLINT(*-random-generator-seed): the same cases on every run
  const auto below = [&](size_t count) { return static_cast<int64_t>(random() % count); };
  for (int trial = 0; trial < 5000; ++trial) {
    Pool pool;
    Substitution at;
    std::vector<std::pair<Expr, int64_t>> known;
    for (const int64_t extent : {2 + below(7), 2 + below(100)}) {
      known.emplace_back(pool.Variable("i", Rep::kIndex, 1, {0, extent - 1}), below(extent));
      at = at.With(known.back().first, pool.Index(known.back().second));
    }
    for (int step = 0; step < 8; ++step) {
      const auto [x, a] = known[below(known.size())];
      const auto [y, b] = known[below(known.size())];
      const int64_t k = 1 + below(12), remainder = (a % k + k) % k;
      const std::vector<std::pair<Expr, int64_t>> choices = {{x * k + y, a * k + b},
                                                             {-x + k, k - a},
                                                             {Mod(x, k), remainder},
                                                             {FloorDiv(x, k), (a - remainder) / k},
                                                             {Min(x, y), std::min(a, b)}};
      const auto [z, value] = known.emplace_back(choices[below(choices.size())]);
      ASSERT_EQ(at(z), pool.Index(value));
      ASSERT_TRUE(z->range.min <= value && value <= z->range.max);
    }
  }
}

}  // namespace
}  // namespace hlorun::codegen
