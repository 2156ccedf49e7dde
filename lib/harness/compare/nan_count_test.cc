#include "harness/compare/nan_count.h"

#include <gtest/gtest.h>

#include <cmath>

namespace hlorun {
namespace {

TEST(NanCount, TellsNansFromInfinitiesInEveryType) {
  for (int number = 0; number < static_cast<int>(Type::kToken); ++number) {
    const auto type = static_cast<Type>(number);
    if (!IsInexact(type)) continue;
    constexpr std::array<double, 5> kParts = {NAN, -NAN, INFINITY, -INFINITY, 1};
    Literal array(Shape(type, {100000}));
    int64_t nans = 0;
    for (int64_t i = 0; i < array.size(); ++i) {
      array.Set(i, MakeScalar(type, {kParts[i % 5], IsComplex(type) ? kParts[i / 5 % 5] : 0}));
      const std::complex<double> z = ToComplex(type, array.Get(i));
      nans += std::isnan(z.real()) || std::isnan(z.imag()) ? 1 : 0;
    }
    EXPECT_EQ(NanCount(array), nans) << Name(type);
  }
}

}  // namespace
}  // namespace hlorun
