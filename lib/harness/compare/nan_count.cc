#include "harness/compare/nan_count.h"

#include <cmath>
#include <cstring>
#include <limits>

namespace hlorun {
namespace {

// `Bits` is the signed integer as wide as a part.
template <typename Bits, size_t kParts>
int64_t CountBeyondInfinity(const Literal& array) {
  constexpr int64_t kBlock = 1 << 14;  // so that a count fits in the lanes of the elements
  const auto infinity = static_cast<Bits>(FormatOf(PartType(array.type())).overflow_bits());
  const std::byte* data = array.data();
  int64_t count = 0;
  for (int64_t first = 0, size = array.size(); first < size; first += kBlock) {
    Bits in_block = 0;
    for (int64_t i = first, end = std::min(first + kBlock, size); i < end; ++i) {
      bool is_nan = false;
      for (size_t k = 0; k < kParts; ++k) {
        Bits part = 0;
        std::memcpy(&part, data + (i * kParts + k) * sizeof part, sizeof part);
        is_nan |= static_cast<Bits>(part & std::numeric_limits<Bits>::max()) > infinity;
      }
      in_block += is_nan ? 1 : 0;
    }
    count += in_block;
  }
  return count;
}

int64_t CountByTable(const Literal& array) {
  std::array<bool, 256> is_nan{};
  for (uint64_t bits = 0; bits < uint64_t{1} << BitWidth(array.type()); ++bits)
    is_nan[bits] = std::isnan(DecodeFloat(array.type(), bits));
  return std::count_if(array.data(), array.data() + array.size(),
                       [&](std::byte bits) { return is_nan[std::to_integer<size_t>(bits)]; });
}

}  // namespace

int64_t NanCount(const Literal& array) {
  switch (array.type()) {
    case Type::kF16:
    case Type::kBF16: return CountBeyondInfinity<int16_t, 1>(array);
    case Type::kF32: return CountBeyondInfinity<int32_t, 1>(array);
    case Type::kF64: return CountBeyondInfinity<int64_t, 1>(array);
    case Type::kC64: return CountBeyondInfinity<int32_t, 2>(array);
    case Type::kC128: return CountBeyondInfinity<int64_t, 2>(array);
    default: return IsFloat(array.type()) ? CountByTable(array) : 0;
  }
}

}  // namespace hlorun
