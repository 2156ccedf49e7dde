// The shortcuts of the CPU's matrix multiply, on values chosen to tell them from the long way.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "formats/hlo_text/parser.h"
#include "fuzz/targets.h"
#include "harness/experiment.h"

namespace hlorun {
namespace {

using Entry = absl::FunctionRef<double(int64_t row, int64_t column)>;

// Leading dimensions count as rows.
Literal Matrix(Type type, const Dims& dims, Entry entry) {
  Literal matrix{Shape(type, dims)};
  for (int64_t i = 0; i < matrix.size(); ++i)
    matrix.Set(i, MakeScalar(type, entry(i / dims.back(), i % dims.back())));
  return matrix;
}

// From -3 to 3, in no simple pattern.
double SmallInteger(int64_t row, int64_t column) {
  return static_cast<double>((row * 31 + column * 17 + row * column % 11) % 7 - 3);
}

// The bits of a NaN are the backend's to choose.
Literal WithOneNan(Literal x) {
  for (int64_t i = 0; i < x.size(); ++i) {
    if (std::isnan(ToDouble(x.type(), x.Get(i)))) x.Set(i, MakeScalar(x.type(), NAN));
  }
  return x;
}

Literal Interpreted(const Module& module, const Arguments& arguments) {
  return WithOneNan(Experiment{Backend::kInterpreter}.Run(module, arguments));
}

Literal Compiled(const Module& module, const Arguments& arguments, const CompileOptions& options,
                 int64_t threads = 2) {
  const Experiment cpu{
      Backend::kCpu, options, {}, std::make_shared<Devices>(DeviceOptions{.threads = threads})};
  return WithOneNan(cpu.Run(module, arguments));
}

CompileOptions ScheduledAs(const char* instruction_set) {
  return {.passes = DefaultPasses(Backend::kCpu),
          .code = {.uses_cache = false},
          .adjust_target = std::bind_front(fuzz::ScheduleAs, instruction_set)};
}

// With the instruction if the host has it.
CompileOptions InPairs() { return ScheduledAs("avx512bf16"); }

// With the model of it, on any host.
CompileOptions InModelledPairs() {
  CompileOptions options = InPairs();
#ifdef __x86_64__
  options.code.cpu_arch = "sse2";
#endif
  return options;
}

struct ProductForm {
  int64_t rows, depth, columns;
  bool is_a_transposed, is_b_transposed;
};

class Bf16Product : public testing::TestWithParam<ProductForm> {
 protected:
  static Dims DimsOfA() {
    const auto [rows, depth, columns, is_a_transposed, is_b_transposed] = GetParam();
    return is_a_transposed ? Dims{depth, rows} : Dims{rows, depth};
  }
  static Dims DimsOfB() {
    const auto [rows, depth, columns, is_a_transposed, is_b_transposed] = GetParam();
    return is_b_transposed ? Dims{columns, depth} : Dims{depth, columns};
  }

  // `a` is given a row and a step, and `b` a step and a column.
  static Arguments Factors(Entry a, Entry b) {
    const auto stored = [](const Dims& dims, bool is_transposed, Entry entry) {
      return Matrix(Type::kBF16, dims, [&](int64_t i, int64_t j) {
        return is_transposed ? entry(j, i) : entry(i, j);
      });
    };
    return {stored(DimsOfA(), GetParam().is_a_transposed, a),
            stored(DimsOfB(), GetParam().is_b_transposed, b)};
  }

  void ExpectExact(const Arguments& factors) const {
    EXPECT_TRUE(Compiled(*module_, factors, InPairs()) == Interpreted(*module_, factors));
  }

  const std::unique_ptr<Module> module_ = ParseModule(
      {"test", fmt::format(R"(ENTRY main {{
         a = bf16[{}] parameter(0)
         b = bf16[{}] parameter(1)
         ROOT r = f32[{},{}] dot(a, b), lhs_contracting_dims={{{}}}, rhs_contracting_dims={{{}}}
       }})",
                           fmt::join(DimsOfA(), ","), fmt::join(DimsOfB(), ","), GetParam().rows,
                           GetParam().columns, GetParam().is_a_transposed ? 0 : 1,
                           GetParam().is_b_transposed ? 1 : 0)});
};

// Denormals that are only multiplied by zeros change the path of every tile, and no product.
TEST_P(Bf16Product, BothPathsRoundAlike) {
  const auto factors_with = [](double planted) {
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
    std::normal_distribution<double> normal;
    return Factors([&](int64_t, int64_t k) { return k % 7 == 0 ? planted : normal(random); },
                   [&](int64_t k, int64_t) { return k % 7 == 0 ? 0 : normal(random); });
  };
  const Literal paired = Compiled(*module_, factors_with(0), InPairs());
  EXPECT_TRUE(Compiled(*module_, factors_with(0x1p-130), InPairs()) == paired);
  EXPECT_TRUE(Compiled(*module_, factors_with(0), InModelledPairs()) == paired);
  EXPECT_TRUE(Compiled(*module_, factors_with(0), InPairs(), 1) == paired);
  EXPECT_TRUE(Compiled(*module_, factors_with(0), InPairs(), 5) == paired);
}

TEST_P(Bf16Product, ALoneDenormalFactorCounts) {
  const int64_t row = GetParam().rows - 1, step = GetParam().depth - 1,
                column = GetParam().columns - 1;
  const auto large = [](int64_t i, int64_t j) { return std::ldexp(SmallInteger(i, j) + 4, 100); };
  ExpectExact(
      Factors([&](int64_t i, int64_t k) { return i == row && k == step ? -0x1p-133 : 0; }, large));
  ExpectExact(Factors(
      large, [&](int64_t k, int64_t j) { return k == step && j == column ? 0x1p-127 : 0; }));
}

// 131 * 131 - 130 * 132 is 1, so normal products leave a sum of their last bit's worth. From row
// to row that goes from a normal number to a denormal.
TEST_P(Bf16Product, ADenormalSumOfNormalProductsIsKept) {
  ExpectExact(Factors(
      [](int64_t i, int64_t k) {
        return std::ldexp(k == 0 ? 131 : k == 1 ? -130 : 0, -62 - static_cast<int>(i / 14));
      },
      [](int64_t k, int64_t) { return std::ldexp(k == 0 ? 131 : 132, -64); }));
}

TEST_P(Bf16Product, InfinitiesNansAndZerosAreAsInF32) {
  ExpectExact(Factors(
      [](int64_t i, int64_t k) {
        if (i == 0) return -0.0;
        return i % 5 == 1 && k == i ? HUGE_VAL : i == 2 && k == 3 ? NAN : SmallInteger(i, k);
      },
      [](int64_t k, int64_t j) {
        return j % 9 == 4 && k == GetParam().depth - 1 ? -HUGE_VAL : SmallInteger(k, j);
      }));
}

// Depths that are odd and even, in one panel and in several.
INSTANTIATE_TEST_SUITE_P(Cpu, Bf16Product,
                         testing::Values(ProductForm{45, 64, 83, false, false},
                                         ProductForm{45, 1301, 83, false, false},
                                         ProductForm{48, 1536, 64, false, true},
                                         ProductForm{37, 71, 50, true, true},
                                         ProductForm{110, 70, 33, true, false}));

class CausalAttention : public testing::TestWithParam<Type> {};

// Hidden scores may be anything. But a weight of zero still makes a NaN of an infinite value.
TEST_P(CausalAttention, SkipsOnlyWhatHasNoEffect) {
  const auto module = ParseModule({"test", fmt::format(R"(ENTRY main {{
    q = {0}[8,200,16] parameter(0)
    k = {0}[8,200,16] parameter(1)
    v = {0}[8,200,24] parameter(2)
    scores = f32[8,200,200] dot(q, k), lhs_batch_dims={{0}}, rhs_batch_dims={{0}},
        lhs_contracting_dims={{2}}, rhs_contracting_dims={{2}}
    query = s32[8,200,200] iota(), iota_dimension=1
    key = s32[8,200,200] iota(), iota_dimension=2
    is_seen = pred[8,200,200] compare(query, key), direction=GE
    zeros = f32[8,200,200] broadcast(f32[] constant(-0)), dimensions={{}}
    weights = {0}[8,200,200] convert(select(is_seen, scores, zeros))
    ROOT r = f32[8,200,24] dot(weights, v), lhs_batch_dims={{0}}, rhs_batch_dims={{0}},
        lhs_contracting_dims={{2}}, rhs_contracting_dims={{1}}
  }})",
                                                       Name(GetParam()))});
  const Literal queries = Matrix(GetParam(), {8, 200, 16}, SmallInteger);
  const Arguments arguments = {
      queries,
      Matrix(GetParam(), {8, 200, 16},
             [](int64_t i, int64_t j) { return i == 199 ? NAN : SmallInteger(i + 1, j); }),
      Matrix(GetParam(), {8, 200, 24}, [](int64_t i, int64_t j) {
        return i == 3 * 200 + 190 && j == 23 ? HUGE_VAL : SmallInteger(i, j);
      })};
  const Literal expected = Interpreted(*module, arguments);
  for (const char* model : {"avx2", "avx512bf16", "neon"}) {
    EXPECT_TRUE(Compiled(*module, arguments, ScheduledAs(model)) == expected) << model;
  }
}

INSTANTIATE_TEST_SUITE_P(Cpu, CausalAttention, testing::Values(Type::kF32, Type::kBF16));

}  // namespace
}  // namespace hlorun
