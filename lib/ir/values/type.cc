#include "ir/values/type.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "support/error.h"

namespace hlorun {
namespace {

using enum FloatFormat::Specials;

struct TypeRow {
  std::string_view name;
  int bits;
  FloatFormat format = {};
};

// In the order of Type.
// clang-format off
constexpr auto kTypes = std::to_array<TypeRow>({
    {"pred", 8},
    {"s1", 1}, {"s2", 2}, {"s4", 4}, {"s8", 8}, {"s16", 16}, {"s32", 32}, {"s64", 64},
    {"u1", 1}, {"u2", 2}, {"u4", 4}, {"u8", 8}, {"u16", 16}, {"u32", 32}, {"u64", 64},
    {"f16", 16, {5, 10, 15, kIeee}},
    {"bf16", 16, {8, 7, 127, kIeee}},
    {"f32", 32, {8, 23, 127, kIeee}},
    {"f64", 64, {11, 52, 1023, kIeee}},
    {"f8e5m2", 8, {5, 2, 15, kIeee}},
    {"f8e4m3", 8, {4, 3, 7, kIeee}},
    {"f8e3m4", 8, {3, 4, 3, kIeee}},
    {"f8e4m3fn", 8, {4, 3, 7, kNanAllOnes}},
    {"f8e5m2fnuz", 8, {5, 2, 16, kNanNegativeZero}},
    {"f8e4m3fnuz", 8, {4, 3, 8, kNanNegativeZero}},
    {"f8e4m3b11fnuz", 8, {4, 3, 11, kNanNegativeZero}},
    {"f8e8m0fnu", 8, {8, 0, 127, kExponentOnly}},
    {"f8e5m3fnu", 8, {5, 3, 15, kUnsigned}},
    {"f6e3m2fn", 6, {3, 2, 3, kFiniteOnly}},
    {"f6e2m3fn", 6, {2, 3, 1, kFiniteOnly}},
    {"f4e2m1fn", 4, {2, 1, 1, kFiniteOnly}},
    {"c64", 64}, {"c128", 128},
    {"token", 0}, {"opaque", 0}, {"tuple", 0}, {"buffer", 0},
});
// clang-format on
static_assert(kTypes.size() == static_cast<size_t>(Type::kBuffer) + 1);

const TypeRow& Row(Type type) { return kTypes[static_cast<size_t>(type)]; }

double PowerOfTwo(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

// The bits of a finite, non-negative value, as if the exponent field had no upper end.
uint64_t RoundMagnitude(const FloatFormat& format, double magnitude) {
  const int min_exponent = (format.specials == kExponentOnly ? 0 : 1) - format.bias;
  const int own_exponent = static_cast<int>(std::bit_cast<uint64_t>(magnitude) >> 52) - 1023;
  const int exponent = std::clamp(own_exponent, min_exponent, 512);
  if (own_exponent > exponent) return UINT64_MAX;
  const auto steps =
      static_cast<uint64_t>(std::rint(magnitude * PowerOfTwo(format.mantissa_bits - exponent)));
  // The leading bit of `steps` carries into the exponent field, as does rounding up.
  const uint64_t bits =
      (static_cast<uint64_t>(exponent - min_exponent) << format.mantissa_bits) + steps;
  return format.specials == kExponentOnly ? std::max<uint64_t>(bits, 1) - 1 : bits;
}

}  // namespace

std::string_view Name(Type type) { return Row(type).name; }
int BitWidth(Type type) { return Row(type).bits; }
const FloatFormat& FormatOf(Type type) { return Row(type).format; }

std::optional<Type> TypeNamed(std::string_view name) {
  for (size_t i = 0; i <= static_cast<size_t>(Type::kOpaque); ++i) {
    if (kTypes[i].name == name) return static_cast<Type>(i);
  }
  return std::nullopt;
}

Type IntegerType(int bits, bool is_signed) {
  const auto width = static_cast<unsigned>(bits);
  Check(std::has_single_bit(width) && bits <= 64, "no integer type has this width");
  return static_cast<Type>(static_cast<int>(is_signed ? Type::kS1 : Type::kU1) +
                           std::countr_zero(width));
}

int64_t MinInteger(Type type) { return IsSigned(type) ? INT64_MIN >> (64 - BitWidth(type)) : 0; }

uint64_t MaxInteger(Type type) {
  if (type == Type::kPred) return 1;
  return (UINT64_MAX >> (64 - BitWidth(type))) >> (IsSigned(type) ? 1 : 0);
}

int64_t WrapInteger(Type type, uint64_t value) {
  if (type == Type::kPred) return value != 0;
  const int unused = 64 - BitWidth(type);
  return IsSigned(type) ? static_cast<int64_t>(value << unused) >> unused
                        : static_cast<int64_t>(value << unused >> unused);
}

uint64_t FloatFormat::max_finite_bits() const {
  if (specials == kIeee) return sign_bit() - (uint64_t{1} << mantissa_bits) - 1;
  return sign_bit() - (specials == kNanAllOnes || !has_sign() ? 2 : 1);
}

uint64_t FloatFormat::nan_bits() const {
  // In a format with no NaN this is -0: like XLA, we turn a NaN into the zero of the other sign.
  return max_finite_bits() + 1 + (specials == kIeee ? uint64_t{1} << (mantissa_bits - 1) : 0);
}

uint64_t FloatFormat::overflow_bits() const {
  return max_finite_bits() + (specials == kFiniteOnly ? 0 : 1);
}

double DecodeFloat(Type type, uint64_t bits) {
  if (type == Type::kF32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  if (type == Type::kF64) return std::bit_cast<double>(bits);
  const FloatFormat& format = FormatOf(type);
  const uint64_t magnitude = bits & (format.sign_bit() - 1);
  const double sign = (bits & format.sign_bit()) != 0 ? -1 : 1;
  if (format.specials == kNanNegativeZero && bits == format.sign_bit()) return NAN;
  if (magnitude > format.max_finite_bits()) {
    const bool infinite = format.specials == kIeee && magnitude == format.overflow_bits();
    return std::copysign(infinite ? INFINITY : NAN, sign);
  }
  const int exponent = static_cast<int>(magnitude >> format.mantissa_bits);
  if (format.specials == kExponentOnly) return PowerOfTwo(exponent - format.bias);
  const uint64_t one = uint64_t{1} << format.mantissa_bits;
  const uint64_t steps = (magnitude & (one - 1)) + (exponent > 0 ? one : 0);
  return sign * static_cast<double>(steps) *
         PowerOfTwo(std::max(exponent, 1) - format.bias - format.mantissa_bits);
}

uint64_t EncodeFloat(Type type, double value) {
  if (type == Type::kF32) return std::bit_cast<uint32_t>(static_cast<float>(value));
  if (type == Type::kF64) return std::bit_cast<uint64_t>(value);
  const FloatFormat& format = FormatOf(type);
  if (format.specials == kExponentOnly && !(value > 0)) return format.nan_bits();
  if (format.specials == kUnsigned && value < 0) return format.nan_bits();
  const uint64_t sign = std::signbit(value) && format.has_sign() ? format.sign_bit() : 0;
  if (std::isnan(value)) {
    return format.specials == kFiniteOnly ? sign ^ format.nan_bits() : sign | format.nan_bits();
  }
  const uint64_t magnitude = RoundMagnitude(format, std::fabs(value));
  if (magnitude > format.max_finite_bits()) return sign | format.overflow_bits();
  if (magnitude == 0 && format.specials == kNanNegativeZero) return 0;
  return sign | magnitude;
}

}  // namespace hlorun
