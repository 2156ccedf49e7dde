// Written from the PTX manual's figures of who holds what, and independently of the schedules.
#include "runtime/gpu/simulator/warp.h"

#include <bit>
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

// The hardware's order within one instruction is not documented. This adds the terms in turn.
void Multiply(Type type, Warp warp) {
  std::array<std::array<float, 16>, 16> a{};
  std::array<std::array<float, 8>, 16> b{}, c{};
  for (int lane = 0; lane < kWarpSize; ++lane) {
    const auto& registers = warp[lane].registers;
    for (int half = 0; half < 2; ++half) {
      const int group = lane / 4, within = lane % 4 * 2 + half;
      const auto factor = [&](int i) { return Widened(type, registers[i] >> (16 * half)); };
      for (int i = 0; i < 4; ++i) a[group + i % 2 * 8][within + i / 2 * 8] = factor(i);
      for (int i = 0; i < 2; ++i) {
        b[within + i * 8][group] = factor(4 + i);
        c[group + i * 8][within] = std::bit_cast<float>(registers[6 + 2 * i + half]);
      }
    }
  }
  for (int row = 0; row < 16; ++row) {
    for (int step = 0; step < 16; ++step) {
      for (int column = 0; column < 8; ++column) c[row][column] += a[row][step] * b[step][column];
    }
  }
  for (int lane = 0; lane < kWarpSize; ++lane) {
    for (int i = 0; i < 4; ++i)
      warp[lane].registers[i] =
          std::bit_cast<uint32_t>(c[lane / 4 + i / 2 * 8][lane % 4 * 2 + i % 2]);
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

void PerformInWarp(Primitive instruction, Warp warp) {
  switch (instruction) {
    case Primitive::kShuffle: return Shuffle(warp);
    case Primitive::kMultiplyBF16: return Multiply(Type::kBF16, warp);
    case Primitive::kMultiplyF16: return Multiply(Type::kF16, warp);
    default: return LoadMatrices(instruction == Primitive::kLoadTransposed, warp);
  }
}

}  // namespace hlorun::simulator
