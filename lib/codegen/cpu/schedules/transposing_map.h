// An operand that is contiguous along another axis than the result is read in square tiles, which
// are transposed in registers.
#pragma once

#include <optional>

#include "codegen/cpu/schedules/vectors.h"

namespace hlorun::codegen::cpu {

struct Transposition {
  Axis rows;     // along which...
  Exprs loads;   // ...these are contiguous
  int64_t size;  // of a tile
  Exprs values;  // that are transposed, one for each load
};

std::optional<Transposition> FindTransposition(const Formula& formula, const VectorAxis& vectors,
                                               const Target& target);
void EmitTransposingMap(KernelBuilder& kernel, const Formula& formula, VectorAxis across,
                        const Transposition& tile, const Target& target);

}  // namespace hlorun::codegen::cpu
