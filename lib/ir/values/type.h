// Element types, and how their values are laid out in bits.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace hlorun {

// clang-format off
enum class Type : uint8_t {
  kPred,
  kS1, kS2, kS4, kS8, kS16, kS32, kS64,
  kU1, kU2, kU4, kU8, kU16, kU32, kU64,
  kF16, kBF16, kF32, kF64,
  kF8E5M2, kF8E4M3, kF8E3M4, kF8E4M3FN, kF8E5M2FNUZ, kF8E4M3FNUZ, kF8E4M3B11FNUZ, kF8E8M0FNU,
  kF8E5M3FNU, kF6E3M2FN, kF6E2M3FN, kF4E2M1FN,
  kC64, kC128,
  kToken, kOpaque, kTuple, kBuffer,
};
// clang-format on

constexpr bool IsSigned(Type type) { return type >= Type::kS1 && type <= Type::kS64; }
constexpr bool IsUnsigned(Type type) { return type >= Type::kU1 && type <= Type::kU64; }
constexpr bool IsInteger(Type type) { return IsSigned(type) || IsUnsigned(type); }
constexpr bool IsFloat(Type type) { return type >= Type::kF16 && type <= Type::kF4E2M1FN; }
constexpr bool IsComplex(Type type) { return type == Type::kC64 || type == Type::kC128; }
constexpr bool IsInexact(Type type) { return IsFloat(type) || IsComplex(type); }
constexpr bool IsArrayType(Type type) { return type < Type::kToken; }
// Floats whose arithmetic is done in a wider type and rounded back.
constexpr bool IsNarrowFloat(Type type) {
  return IsFloat(type) && type != Type::kF32 && type != Type::kF64;
}

// The type that sums and solves of this one are carried out in.
constexpr Type WorkingType(Type type) { return IsNarrowFloat(type) ? Type::kF32 : type; }
// The type of a complex number's parts; any other type is its own.
constexpr Type PartType(Type type) {
  return type == Type::kC64 ? Type::kF32 : type == Type::kC128 ? Type::kF64 : type;
}
constexpr Type ComplexType(Type part) { return part == Type::kF64 ? Type::kC128 : Type::kC64; }

std::string_view Name(Type type);
std::optional<Type> TypeNamed(std::string_view name);
int BitWidth(Type type);
// In memory, an element of fewer than eight bits takes a byte. Signed ones are sign-extended.
inline int64_t ByteWidth(Type type) { return (BitWidth(type) + 7) / 8; }
Type IntegerType(int bits, bool is_signed);

int64_t MinInteger(Type type);
uint64_t MaxInteger(Type type);
// Reduces `value` modulo the type's range, then extends it to 64 bits by the type's signedness.
int64_t WrapInteger(Type type, uint64_t value);

struct FloatFormat {
  enum class Specials : uint8_t {
    kIeee,             // the top exponent holds infinities and NaNs
    kNanAllOnes,       // no infinity; only the largest magnitude is NaN
    kNanNegativeZero,  // no infinity and no -0, whose bits are the NaN
    kFiniteOnly,       // overflow saturates
    kUnsigned,         // no sign or infinity; all ones is NaN, as is anything negative
    kExponentOnly,     // no sign, zero or mantissa; all ones is NaN
  };

  int exponent_bits;
  int mantissa_bits;
  int bias;
  Specials specials;

  bool has_sign() const { return specials < Specials::kUnsigned; }
  // Of a format with no sign, this is the bit after its last.
  uint64_t sign_bit() const { return uint64_t{1} << (exponent_bits + mantissa_bits); }
  uint64_t max_finite_bits() const;
  // What a positive NaN, and a positive value that is too large, become.
  uint64_t nan_bits() const;
  uint64_t overflow_bits() const;
};

const FloatFormat& FormatOf(Type type);

// Every float type fits a double exactly.
double DecodeFloat(Type type, uint64_t bits);
// Rounds to nearest, ties to even.
uint64_t EncodeFloat(Type type, double value);

}  // namespace hlorun
