// LLVM's APFloat is an independent implementation of every narrow float.
#include "ir/values/type.h"

#include <gtest/gtest.h>
#include <llvm/ADT/APFloat.h>

#include <cmath>

namespace hlorun {
namespace {

using llvm::APFloat;

std::vector<std::pair<Type, const llvm::fltSemantics*>> NarrowFloats() {
  using enum Type;
  return {{kF16, &APFloat::IEEEhalf()},
          {kBF16, &APFloat::BFloat()},
          {kF8E5M2, &APFloat::Float8E5M2()},
          {kF8E4M3, &APFloat::Float8E4M3()},
          {kF8E3M4, &APFloat::Float8E3M4()},
          {kF8E4M3FN, &APFloat::Float8E4M3FN()},
          {kF8E5M2FNUZ, &APFloat::Float8E5M2FNUZ()},
          {kF8E4M3FNUZ, &APFloat::Float8E4M3FNUZ()},
          {kF8E4M3B11FNUZ, &APFloat::Float8E4M3B11FNUZ()},
          {kF6E3M2FN, &APFloat::Float6E3M2FN()},
          {kF6E2M3FN, &APFloat::Float6E2M3FN()},
          {kF4E2M1FN, &APFloat::Float4E2M1FN()}};
}

APFloat Converted(APFloat value, const llvm::fltSemantics& semantics) {
  bool is_inexact = false;
  value.convert(semantics, APFloat::rmNearestTiesToEven, &is_inexact);
  return value;
}

TEST(NarrowFloats, EveryValueDecodes) {
  for (const auto& [type, semantics] : NarrowFloats()) {
    for (uint64_t bits = 0; bits >> BitWidth(type) == 0; ++bits) {
      const double expected =
          Converted(APFloat(*semantics, llvm::APInt(BitWidth(type), bits)), APFloat::IEEEdouble())
              .convertToDouble();
      const double actual = DecodeFloat(type, bits);
      ASSERT_TRUE(std::isnan(expected) ? std::isnan(actual) : actual == expected)
          << Name(type) << " " << bits;
    }
  }
}

TEST(NarrowFloats, EveryTieAndItsNeighboursRound) {
  for (const auto& [type, semantics] : NarrowFloats()) {
    for (uint64_t bits = 1; bits <= FormatOf(type).max_finite_bits(); ++bits) {
      const double value = DecodeFloat(type, bits),
                   half_step = (value - DecodeFloat(type, bits - 1)) / 2;
      for (const double tie : {value - half_step, value + half_step, half_step - value}) {
        for (const double x : {tie, std::nextafter(tie, 0), std::nextafter(tie, 2 * tie)}) {
          ASSERT_EQ(EncodeFloat(type, x),
                    Converted(APFloat(x), *semantics).bitcastToAPInt().getZExtValue())
              << Name(type) << " " << x;
        }
      }
    }
  }
}

}  // namespace
}  // namespace hlorun
