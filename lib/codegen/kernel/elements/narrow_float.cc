#include "codegen/kernel/elements/narrow_float.h"

#include <bit>
#include <cmath>

namespace hlorun::codegen {
namespace {

using enum FloatFormat::Specials;

constexpr int kF32MantissaBits = 23;
constexpr int kF32Bias = 127;
constexpr uint32_t kF32SignBit = 0x80000000;

// Adds what makes a later cut of `dropped` bits round to nearest even.
Expr AddRoundingBias(Expr bits, int dropped) {
  return bits + ((1 << (dropped - 1)) - 1) + ((bits >> dropped) & 1);
}

// Whether the low half of `f32` is zero if it is a NaN, so that rounding leaves it one. Arithmetic
// passes on a NaN that it is given, or makes one with no payload.
bool HasShortNans(Expr f32, bool may_compute = true) {
  if (f32->Is(Code::kConstant))
    return (f32->bits() & 0xffff) == 0 ||
           !std::isnan(std::bit_cast<float>(static_cast<uint32_t>(f32->bits())));
  if (f32->Is(Code::kBitcast)) {
    const Expr bits = f32->operands[0];
    return (bits->Is(Code::kShiftLeft) && bits->operands[1]->IsConstant(16)) ||
           (bits->Is(Code::kAnd) && bits->operands[1] == Like(bits, 0xffff0000));
  }
  const bool computes = f32->Is(Code::kAdd) || f32->Is(Code::kSubtract) ||
                        f32->Is(Code::kMultiply) || f32->Is(Code::kDivide);
  return may_compute && computes &&
         std::ranges::all_of(f32->operands, [](Expr x) { return HasShortNans(x, false); });
}

Element RoundToBFloat16(Expr f32) {
  constexpr uint32_t kQuietBit = 0x400000;
  const Expr bits = Bitcast(f32, Rep::kU32);
  const Expr biased = AddRoundingBias(bits, 16);
  const Expr rounded = HasShortNans(f32) ? biased : Select(IsNan(f32), bits | kQuietBit, biased);
  return {.type = Type::kBF16,
          .value = Bitcast(rounded & 0xffff0000, Rep::kF32),
          .bits = Convert(rounded >> 16, Rep::kU16)};
}

// A tie goes up, since the only bit of the significand is odd.
Expr EncodeExponentOnly(const FloatFormat& format, Expr f32) {
  const Expr bits = Bitcast(f32, Rep::kU32);
  const Expr exponent =
      Select(f32 < 0x1.8p-127, Like(bits, 0), (bits + (1 << 22)) >> kF32MantissaBits);
  return Select(f32 > 0, Min(exponent, format.nan_bits()), format.nan_bits());
}

Expr Encode(const FloatFormat& format, Expr f32) {
  if (format.specials == kExponentOnly) return EncodeExponentOnly(format, f32);
  const int dropped = kF32MantissaBits - format.mantissa_bits;
  const Expr size = Abs(f32);
  const Expr normal = (AddRoundingBias(Bitcast(size, Rep::kU32), dropped) >> dropped) -
                      ((kF32Bias - format.bias) << format.mantissa_bits);
  // Next to this number an f32's last bit is worth a denormal's, so the addition does the rounding.
  const Expr anchor = Like(f32, std::ldexp(1, 1 - format.bias + dropped));
  const Expr denormal = Bitcast(size + anchor, Rep::kU32) - Bitcast(anchor, Rep::kU32);
  const Expr magnitude =
      Min(Select(size < std::ldexp(1, 1 - format.bias), denormal, normal), format.overflow_bits());
  if (!format.has_sign()) return Select(f32 >= 0, magnitude, format.nan_bits());
  const Expr sign = (Bitcast(f32, Rep::kU32) >> 31) * format.sign_bit();
  const Expr nan =
      format.specials == kFiniteOnly ? sign ^ format.nan_bits() : sign | format.nan_bits();
  const Expr number = format.specials == kNanNegativeZero
                          ? Select(magnitude > 0, sign | magnitude, 0)
                          : sign | magnitude;
  return Select(IsNan(f32), nan, number);
}

}  // namespace

Expr DecodeNarrowFloat(Type type, Expr bits) {
  if (type == Type::kF16) return Convert(Bitcast(bits, Rep::kF16), Rep::kF32);
  const Expr wide = Convert(bits, Rep::kU32);
  if (type == Type::kBF16) return Bitcast(wide << 16, Rep::kF32);

  const FloatFormat& format = FormatOf(type);
  const auto number = [&](double value) { return bits->pool->Number(Rep::kF32, value); };
  if (format.specials == kExponentOnly) {
    const Expr power =
        Select(Equal(wide, 0), number(0x1p-127), Bitcast(wide << kF32MantissaBits, Rep::kF32));
    return Select(Equal(wide, format.nan_bits()), number(NAN), power);
  }
  const Expr magnitude = wide & (format.sign_bit() - 1);
  const Expr normal = (magnitude << (kF32MantissaBits - format.mantissa_bits)) +
                      ((kF32Bias - format.bias) << kF32MantissaBits);
  const Expr denormal = Convert(Bitcast(magnitude, Rep::kS32), Rep::kF32) *
                        std::ldexp(1, 1 - format.bias - format.mantissa_bits);
  // Only a GPU multiplies denormals at full speed.
  Expr size =
      bits->pool->is_for_gpu
          ? Bitcast(magnitude << (kF32MantissaBits - format.mantissa_bits), Rep::kF32) *
                std::ldexp(1, kF32Bias - format.bias)
          : Select(magnitude < (1 << format.mantissa_bits), denormal, Bitcast(normal, Rep::kF32));
  size = Select(magnitude > format.max_finite_bits(), number(NAN), size);
  if (format.specials == kIeee)
    size = Select(Equal(magnitude, format.overflow_bits()), number(INFINITY), size);
  if (!format.has_sign()) return size;
  const Expr sign = (wide << (31 - format.exponent_bits - format.mantissa_bits)) & kF32SignBit;
  const Expr value = Bitcast(Bitcast(size, Rep::kU32) | sign, Rep::kF32);
  return format.specials == kNanNegativeZero
             ? Select(Equal(wide, format.nan_bits()), number(NAN), value)
             : value;
}

Element RoundToNarrowFloat(Type type, Expr f32) {
  if (type == Type::kBF16 && !f32->pool->is_for_gpu) return RoundToBFloat16(f32);
  const Expr bits = type == Type::kF16    ? Bitcast(Convert(f32, Rep::kF16), Rep::kU16)
                    : type == Type::kBF16 ? Make(Code::kRoundToBF16, Rep::kU16, {f32})
                                          : Convert(Encode(FormatOf(type), f32), Rep::kU8);
  return {.type = type, .value = DecodeNarrowFloat(type, bits), .bits = bits};
}

Expr RoundToOddF32(Expr x) {
  if (BitWidth(x->rep) <= 16 || x->rep == Rep::kF32) return Convert(x, Rep::kF32);
  if (x->rep == Rep::kS64 || x->rep == Rep::kU64) {
    // Gather the bits that an f64 may have no room for into one that it has.
    constexpr int64_t kExact = int64_t{1} << 53, kLowBits = 0x7ff;
    const Expr fits = IsSigned(x->rep) ? (x < kExact) & (x > -kExact) : x < kExact;
    x = Select(fits | Equal(x & kLowBits, 0), x, (x & ~kLowBits) | (kLowBits + 1));
  }
  const Expr wide = Convert(x, Rep::kF64), nearest = Convert(wide, Rep::kF32);
  const Expr back = Convert(nearest, Rep::kF64), bits = Bitcast(nearest, Rep::kU32);
  const Expr odd = Select(Abs(back) > Abs(wide), bits - 1, bits) | 1;
  return Select(Equal(back, wide), nearest, Bitcast(odd, Rep::kF32));
}

}  // namespace hlorun::codegen
