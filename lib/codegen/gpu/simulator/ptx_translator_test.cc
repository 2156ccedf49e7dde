#include "codegen/gpu/simulator/ptx_translator.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>

#include "codegen/gpu/simulator/float_units.h"
#include "runtime/gpu/simulator/warp.h"
#include "support/error.h"

namespace hlorun::codegen::gpu::ptx {
namespace {

// What `instructions` leave in %r0, given %r1 and %r2.
uint32_t Computed(std::string_view instructions, uint32_t first, uint32_t second = 0) {
  const std::string text = fmt::format(R"(.entry k(.param .u64 p) .reqntid 1, 1, 1 {{
      .reg .b32 %r<3>; .reg .b64 %rd<1>;
      ld.param.b64 %rd0, [p]; ld.global.v2.b32 {{%r1, %r2}}, [%rd0];
      {}
      st.global.b32 [%rd0], %r0; ret; }})",
                                       instructions);
  alignas(8) std::array<uint32_t, 2> memory = {first, second};
  void* const parameter = memory.data();
  simulator::ThreadContext thread{.parameters = &parameter};
  TranslateForHost(text, Effort::kLeast, SimulatedFault::kNone)->at("k").run(&thread);
  return memory[0];
}

uint32_t Bits(float x) { return std::bit_cast<uint32_t>(x); }

TEST(Ptx, LosesTheSignAndPayloadOfANan) {
  for (const char* instruction :
       {"neg.f32 %r0, %r1;", "abs.f32 %r0, %r1;", "add.rn.f32 %r0, %r1, %r2;"})
    EXPECT_EQ(Computed(instruction, 0x7fc00001), 0x7fffffffU) << instruction;
  EXPECT_EQ(Computed("neg.f32 %r0, %r1;", Bits(2)), Bits(-2));
}

TEST(Ptx, ShiftsEverythingOutPastTheWidth) {
  EXPECT_EQ(Computed("shl.b32 %r0, %r1, %r2;", 5, 33), 0U);
  EXPECT_EQ(Computed("shr.s32 %r0, %r1, %r2;", -5, 32), UINT32_MAX);
}

TEST(Ptx, DividesByZeroToAValueThatShows) {
  EXPECT_EQ(Computed("div.s32 %r0, %r1, %r2;", 7, 0), 0x5bad5badU);
  EXPECT_EQ(Computed("rem.s32 %r0, %r1, %r2;", INT32_MIN, -1), 0x5bad5badU);
}

TEST(Ptx, RoundsInTheDirectionAskedFor) {
  EXPECT_EQ(Computed("fma.rm.f32 %r0, %r1, %r1, %r2;", Bits(1), Bits(-0x1p-60)), Bits(1) - 1);
  EXPECT_EQ(Computed("add.rz.f32 %r0, %r1, %r2;", Bits(-1), Bits(-0x1.8p-24)), Bits(-1));
}

TEST(Ptx, RefusesWhatItDoesNotKnow) {
  EXPECT_THROW(Computed("prmt.b32.f4e %r0, %r1, %r1, %r2;", 0), Error);
}

TEST(Ptx, ApproximatesWithinTheDocumentedErrorAndNoBetter) {
  double worst = 0;
  for (int i = 0; i < 1000; ++i) {
    const float x = static_cast<float>(i) / 1000;
    worst =
        std::max(worst, std::abs(Approximate(Unit::kExp2, x, x) - std::exp2(double{x})) * 0x1p23);
  }
  EXPECT_GT(worst, 1.5);
  EXPECT_LE(worst, 2);
}

// The sum of 1 and the 16 bf16 `terms` of the first row, whose first pair is `first_terms`.
uint32_t OnePlus(uint32_t first_terms, uint32_t terms) {
  constexpr uint32_t kOnes = 0x3f80'3f80;
  std::array<simulator::ThreadContext, simulator::kWarpSize> warp{};
  for (simulator::ThreadContext& thread : warp)
    thread.registers = {terms, 0, terms, 0, kOnes, kOnes, Bits(1)};
  warp[0].registers[0] = first_terms;
  simulator::PerformInWarp(simulator::Primitive::kMultiplyBF16, 90, warp);
  return warp[0].registers[0];
}

TEST(Ptx, TensorCoresCutOffTheirTermsAndTheirSums) {
  EXPECT_EQ(OnePlus(0x3300'3300, 0x3300'3300), Bits(1 + 16 * 0x1p-25));
  EXPECT_EQ(OnePlus(0x3280'3280, 0x3280'3280), Bits(1));  // 2^-26 each
  EXPECT_EQ(OnePlus(0x33c0, 0), Bits(1));                 // three quarters of the last place
}

}  // namespace
}  // namespace hlorun::codegen::gpu::ptx
