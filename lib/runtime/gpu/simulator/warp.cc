// Written from the PTX manual's figures of who holds what, and independently of the schedules.
#include "runtime/gpu/simulator/warp.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "ir/values/literal.h"

namespace hlorun::simulator {
namespace {

using Warp = std::span<ThreadContext, kWarpSize>;

void Shuffle(Warp warp) {
  std::array<uint32_t, kWarpSize> offered{};
  for (int lane = 0; lane < kWarpSize; ++lane) offered[lane] = warp[lane].registers[0];
  for (ThreadContext& thread : warp) thread.registers[0] = offered[thread.registers[1] % kWarpSize];
}

float Widened(Type type, uint16_t bits) {
  if (type == Type::kBF16) return std::bit_cast<float>(uint32_t{bits} << 16);
  static const std::vector<float> of_f16 = [] {
    std::vector<float> values;
    for (uint64_t each = 0; each <= UINT16_MAX; ++each)
      values.push_back(static_cast<float>(ToDouble(Type::kF16, {each})));
    return values;
  }();
  return of_f16[bits];
}

// The power of two that the bits of its exponent stand for, or 0 for zero.
double BinadeOf(double x, double least_normal) {
  const auto power = std::bit_cast<double>(std::bit_cast<uint64_t>(x) & uint64_t{0x7ff} << 52);
  return x == 0 ? 0 : std::max(power, least_normal);
}

struct Factor {
  Factor() = default;
  Factor(Type type, uint16_t bits)
      : value(Widened(type, bits)),
        binade(BinadeOf(value, type == Type::kF16 ? 0x1p-14 : 0x1p-126)) {}

  double value = 0, binade = 0;
};

// NVIDIA does not document this, but those who probed its cards agree (Fasi, Higham, Mikaitis and
// Pranesh, 2021; Khattak and Mikaitis, 2025). Exact products and the addend are aligned to the
// largest exponent among them and cut off there, added exactly, and the sum is cut off to an f32.
float AlignedSum(std::span<const Factor> a, const Factor* b, float addend, double units_in_binade) {
  double plain = addend, binade = BinadeOf(addend, 0x1p-126);
  for (size_t i = 0; i < a.size(); ++i) {
    plain += a[i].value * b[i].value;
    binade = std::max(binade, a[i].binade * b[i].binade);
  }
  if (binade == 0 || !std::isfinite(plain)) return static_cast<float>(plain);
  const double scale = units_in_binade / binade;
  auto units = static_cast<int64_t>(addend * scale);
  for (size_t i = 0; i < a.size(); ++i)
    units += static_cast<int64_t>(a[i].value * b[i].value * scale);
  constexpr uint64_t kBitsBeyondF32 = (1 << 29) - 1;
  return static_cast<float>(std::bit_cast<double>(
      std::bit_cast<uint64_t>(static_cast<double>(units) / scale) & ~kBitsBeyondF32));
}

void Multiply(Type type, int architecture, Warp warp) {
  std::array<std::array<Factor, 16>, 16> rows;
  std::array<std::array<Factor, 16>, 8> columns;
  for (int lane = 0; lane < kWarpSize; ++lane) {
    for (int half = 0; half < 2; ++half) {
      const int group = lane / 4, within = lane % 4 * 2 + half;
      const auto factor = [&](int i) {
        return Factor(type, warp[lane].registers[i] >> (16 * half));
      };
      for (int i = 0; i < 4; ++i) rows[group + i % 2 * 8][within + i / 2 * 8] = factor(i);
      for (int i = 0; i < 2; ++i) columns[group][within + i * 8] = factor(4 + i);
    }
  }
  // From Hopper on, a sum takes twice the terms, and keeps one more bit of each.
  const size_t terms = architecture < 90 ? 8 : 16;
  const double units_in_binade = architecture < 90 ? 0x1p24 : 0x1p25;
  for (int lane = 0; lane < kWarpSize; ++lane) {
    for (int i = 0; i < 4; ++i) {
      const std::span row = rows[lane / 4 + i / 2 * 8], column = columns[lane % 4 * 2 + i % 2];
      auto sum = std::bit_cast<float>(warp[lane].registers[6 + i]);
      for (size_t first = 0; first < row.size(); first += terms)
        sum = AlignedSum(row.subspan(first, terms), &column[first], sum, units_in_binade);
      warp[lane].registers[i] = std::isnan(sum) ? INT32_MAX : std::bit_cast<uint32_t>(sum);
    }
  }
}

void LoadMatrices(bool transposes, Warp warp) {
  for (int i = 0; i < 4; ++i) {
    std::array<std::array<uint16_t, 8>, 8> matrix{};
    for (int row = 0; row < 8; ++row)
      std::memcpy(matrix[row].data(), warp[8 * i + row].addresses[0], sizeof(matrix[row]));
    const auto at = [&](int row, int column) -> uint32_t {
      return transposes ? matrix[column][row] : matrix[row][column];
    };
    for (int lane = 0; lane < kWarpSize; ++lane)
      warp[lane].registers[i] = at(lane / 4, lane % 4 * 2) | at(lane / 4, lane % 4 * 2 + 1) << 16;
  }
}

}  // namespace

void PerformInWarp(Primitive instruction, int architecture, Warp warp) {
  switch (instruction) {
    case Primitive::kShuffle: return Shuffle(warp);
    case Primitive::kMultiplyBF16: return Multiply(Type::kBF16, architecture, warp);
    case Primitive::kMultiplyF16: return Multiply(Type::kF16, architecture, warp);
    default: return LoadMatrices(instruction == Primitive::kLoadTransposed, warp);
  }
}

}  // namespace hlorun::simulator
