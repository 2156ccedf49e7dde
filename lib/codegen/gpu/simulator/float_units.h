// What a GPU computes in f32 and the host has no instruction for. Simulated kernels call these.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace hlorun::codegen::gpu::ptx {

// The instructions with `.approx`.
enum class Unit : uint8_t { kExp2, kLog2, kReciprocal, kReciprocalRoot, kRoot, kQuotient };
std::optional<Unit> UnitNamed(std::string_view instruction);

// A card's tables are not published, so this errs by a hash of the operands, up to the bound that
// the ISA gives. Only a quotient reads `y`.
float Approximate(Unit unit, float x, float y);

enum class Direction : uint8_t { kToZero, kDown, kUp };
float DirectedMultiplyAdd(Direction direction, float x, float y, float addend);

}  // namespace hlorun::codegen::gpu::ptx
