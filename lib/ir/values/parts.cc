#include "ir/values/parts.h"

#include <bit>
#include <cstring>

namespace hlorun {
namespace {

// The array's memory may have any alignment.
template <typename Word>
void Decode(const Literal& array, int64_t first, std::span<double> parts, const auto& decode) {
  const std::byte* words = array.data() + first * sizeof(Word);
  for (size_t i = 0; i < parts.size(); ++i) {
    Word word = 0;
    std::memcpy(&word, words + i * sizeof word, sizeof word);
    parts[i] = decode(word);
  }
}

template <typename Word>
void Encode(Literal& array, int64_t first, std::span<const double> parts, const auto& encode) {
  std::ranges::transform(parts, reinterpret_cast<Word*>(array.data()) + first, encode);
}

// A value that stays normal only has its mantissa rounded and its exponent rebased. The first loop
// does that to all, with no branch, and the second mends the others.
template <typename Word>
void EncodeNarrow(Literal& array, int64_t first, std::span<const double> parts) {
  const Type type = array.type();
  const FloatFormat& format = FormatOf(type);
  constexpr uint64_t kSign = uint64_t{1} << 63;
  const int dropped = 52 - format.mantissa_bits;
  const uint64_t least = uint64_t{1} << format.mantissa_bits, sign = format.sign_bit(),
                 most = format.has_sign() ? format.max_finite_bits() : 0,
                 below_half = (uint64_t{1} << (dropped - 1)) - 1,
                 rebase = static_cast<uint64_t>(1023 - format.bias) << format.mantissa_bits;
  const auto rounded = [=](double part) {
    const uint64_t size = std::bit_cast<uint64_t>(part) & ~kSign;
    return ((size + below_half + (size >> dropped & 1)) >> dropped) - rebase;
  };
  const auto is_outside = [=](uint64_t size) { return ((size - least) | (most - size)) >> 63; };
  Word* words = reinterpret_cast<Word*>(array.data()) + first;
  uint64_t any_outside = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    const uint64_t size = rounded(parts[i]);
    any_outside |= is_outside(size);
    words[i] = size | (-(std::bit_cast<uint64_t>(parts[i]) >> 63) & sign);
  }
  for (size_t i = 0; any_outside != 0 && i < parts.size(); ++i) {
    if (is_outside(rounded(parts[i])) != 0) words[i] = EncodeFloat(type, parts[i]);
  }
}

}  // namespace

void ReadParts(const Literal& array, int64_t first, std::span<double> parts) {
  switch (const Type type = PartType(array.type())) {
    case Type::kF64: return Decode<double>(array, first, parts, std::identity());
    case Type::kF32: return Decode<float>(array, first, parts, std::identity());
    case Type::kBF16:
      return Decode<uint16_t>(array, first, parts,
                              [](uint32_t bits) { return std::bit_cast<float>(bits << 16); });
    default:
      for (double& part : parts) part = ToDouble(type, array.Get(first++));
  }
}

void WriteParts(Literal& array, int64_t first, std::span<const double> parts) {
  switch (ByteWidth(PartType(array.type()))) {
    case 8: return Encode<double>(array, first, parts, std::identity());
    case 4:
      return Encode<float>(array, first, parts, [](double x) { return static_cast<float>(x); });
    case 2: return EncodeNarrow<uint16_t>(array, first, parts);
    default: return EncodeNarrow<uint8_t>(array, first, parts);
  }
}

std::vector<double> PartsOf(const Literal& array) {
  std::vector<double> parts(PartCount(array));
  ReadParts(array, 0, parts);
  return parts;
}

}  // namespace hlorun
