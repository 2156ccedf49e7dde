#include "ir/values/parts.h"

#include <gtest/gtest.h>

#include <cmath>

namespace hlorun {
namespace {

// Every value of the type, every tie between two, and the doubles next to those.
std::vector<double> HardToRound(Type type) {
  std::vector<double> values = {INFINITY, -INFINITY, NAN, 1e300, -1e300, 1e-320};
  for (uint64_t bits = 0; bits < uint64_t{1} << BitWidth(type); ++bits) {
    const double value = DecodeFloat(type, bits), below = DecodeFloat(type, bits - 1);
    for (const double x : {value, (value + below) / 2, value + (value - below) / 2})
      values.insert(values.end(), {x, std::nextafter(x, 0), std::nextafter(x, 2 * x), -x});
  }
  return values;
}

TEST(Parts, AreRoundedAndReadAsSingleElementsAre) {
  for (auto type = Type::kPred; type != Type::kC64; type = Type(static_cast<int>(type) + 1)) {
    if (!IsNarrowFloat(type)) continue;
    const std::vector<double> values = HardToRound(type);
    Literal array(Shape(type, {std::ssize(values)}));
    WriteParts(array, 0, values);
    const std::vector<double> read = PartsOf(array);
    for (int64_t i = 0; i < array.size(); ++i) {
      ASSERT_EQ(array.Get(i).bits, EncodeFloat(type, values[i])) << Name(type) << " " << values[i];
      const double stored = ToDouble(type, array.Get(i));
      ASSERT_TRUE(read[i] == stored || (std::isnan(read[i]) && std::isnan(stored)));
    }
  }
}

}  // namespace
}  // namespace hlorun
