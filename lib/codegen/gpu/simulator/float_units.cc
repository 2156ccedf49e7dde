#include "codegen/gpu/simulator/float_units.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace hlorun::codegen::gpu::ptx {
namespace {

double UnitInLastPlace(double x) {
  return std::max(std::bit_cast<double>(std::bit_cast<uint64_t>(x) & uint64_t{0x7ff} << 52),
                  0x1p-126) *
         0x1p-23;
}

struct Bounded {
  double exact, error;
};

Bounded Documented(Unit unit, double x, double y) {
  const auto within_ulps = [](double exact, double count) {
    return Bounded{exact, count * UnitInLastPlace(exact)};
  };
  const auto within_share = [](double exact, double share) {
    return Bounded{exact, share * std::abs(exact)};
  };
  switch (unit) {
    case Unit::kExp2: return within_ulps(std::exp2(x), 2);
    case Unit::kLog2: return {std::log2(x), 0x1p-22 * std::max(1.0, std::abs(std::log2(x)))};
    case Unit::kReciprocal: return within_ulps(1 / x, 1);
    case Unit::kReciprocalRoot: return within_share(1 / std::sqrt(x), 0x1.125p-23);
    case Unit::kRoot: return within_share(std::sqrt(x), 0x1p-23);
    default: return within_ulps(std::abs(y) > 0x1p126 ? x * std::copysign(0, y) : x / y, 2);
  }
}

}  // namespace

std::optional<Unit> UnitNamed(std::string_view instruction) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"ex2", "lg2", "rcp", "rsqrt", "sqrt", "div"});
  const auto* name = std::ranges::find(kNames, instruction);
  return name != kNames.end() ? std::optional(static_cast<Unit>(name - kNames.begin()))
                              : std::nullopt;
}

float Approximate(Unit unit, float x, float y) {
  const auto [exact, error] = Documented(unit, x, y);
  // The tables start afresh at each power of two, with no error.
  const bool starts_table =
      unit == Unit::kExp2 ? x == std::trunc(x) : std::bit_cast<uint32_t>(y) << 9 == 0;
  if (starts_table || exact == 0 || !std::isfinite(exact)) return static_cast<float>(exact);
  const uint64_t operands = uint64_t{std::bit_cast<uint32_t>(x)} << 32 | std::bit_cast<uint32_t>(y);
  const double share =
      0x1p-63 * static_cast<double>(static_cast<int64_t>(operands * 0x9e3779b97f4a7c15));
  const double rounding = UnitInLastPlace(exact) / 2;
  const auto result = static_cast<float>(exact + share * (error - rounding));
  return std::abs(result - exact) <= error ? std::copysign(result, static_cast<float>(exact))
                                           : static_cast<float>(exact);
}

float DirectedMultiplyAdd(Direction direction, float x, float y, float addend) {
  // In f64 the product is exact, and Knuth's two-sum gives the error of the sum.
  const double product = double{x} * y, sum = product + addend, taken = sum - product;
  const double error = (product - (sum - taken)) + (addend - taken);
  if (sum == 0 && direction == Direction::kDown) return static_cast<float>(-(-product - addend));
  const auto near = static_cast<float>(sum);
  const double shortfall = (sum - near) + error;
  const bool goes_up = direction == Direction::kToZero ? sum < 0 : direction == Direction::kUp;
  const bool is_past = goes_up ? shortfall > 0 : shortfall < 0;
  return is_past ? std::nextafter(near, goes_up ? INFINITY : -INFINITY) : near;
}

}  // namespace hlorun::codegen::gpu::ptx
