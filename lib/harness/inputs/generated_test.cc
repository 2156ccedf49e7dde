#include "harness/inputs/generated.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "formats/hlo_text/parser.h"
#include "harness/inputs/mersenne_twister.h"

namespace hlorun {
namespace {

constexpr const char* kModule = R"(
  max { ROOT r = f32[] maximum(f32[] parameter(0), f32[] parameter(1)) }
  pick {
    ROOT r = f32[500] gather(f32[7] parameter(0), s32[500] parameter(1)), offset_dims={},
        collapsed_slice_dims={0}, start_index_map={0}, index_vector_dim=1, slice_sizes={1}
  }
  ENTRY e {
    logs = f32[7] log(f32[7] parameter(0))
    picked = f32[500] call(logs, s32[500] reshape(s32[20,25] parameter(1))), to_apply=pick
    ROOT r = f32[] reduce(picked, f32[] parameter(2)), dimensions={0}, to_apply=max
  })";

std::pair<double, double> Extremes(const Literal& array) {
  std::vector<double> values(array.size());
  for (int64_t i = 0; i < array.size(); ++i) values[i] = ToDouble(array.type(), array.Get(i));
  return {std::ranges::min(values), std::ranges::max(values)};
}

TEST(GeneratedInputs, SuitTheirUses) {
  const std::vector<Literal> arguments = GenerateArguments(*ParseModule({"test", kModule}), 0);
  EXPECT_GT(Extremes(arguments[0]).first, 0);
  EXPECT_EQ(Extremes(arguments[1]), std::pair(0.0, 6.0));
  EXPECT_EQ(Extremes(arguments[2]).first, -INFINITY);
}

TEST(GeneratedInputs, FollowTheSeed) {
  const std::unique_ptr<Module> module = ParseModule({"test", kModule});
  EXPECT_TRUE(GenerateArguments(*module, 1) == GenerateArguments(*module, 1));
  EXPECT_FALSE(GenerateArguments(*module, 1) == GenerateArguments(*module, 2));
}

TEST(GeneratedInputs, ComeFromTheStandardEngine) {
  for (const uint64_t seed : {uint64_t{0}, uint64_t{5489}, UINT64_MAX}) {
    MersenneTwister ours(seed);
    std::mt19937_64 standard(seed);
    for (int i = 0; i < 2000; ++i) ASSERT_EQ(ours(), standard());
  }
}

}  // namespace
}  // namespace hlorun
