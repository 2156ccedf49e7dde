// Which kinds of noise can reach each output, whatever the inputs.
#pragma once

#include "ir/module.h"

namespace hlorun {

struct Lineage {
  bool is_rounded = false;  // it is a quantity, which noise moves by degrees
  bool may_jump = false;    // it follows from a comparison, a `floor` or the like of a noisy value
  bool is_coarse = false;   // a rounding to half precision or less comes before it
  // Neighbours in those share their roundings, which the perturbed module draws apart.
  bool has_running_totals = false;

  bool is_exact() const { return !is_rounded && !may_jump; }
  // Noise picks among exact values, as it does an argmax. What lies between those means nothing.
  bool is_choice() const { return !is_rounded && may_jump; }
  bool operator==(const Lineage&) const = default;
};

// By leaf of the result. The module's calls and fusions must have been inlined.
std::vector<Lineage> LineagesOf(const Module& module, bool allows_tf32);

// Whether correct backends may give it different values, from the same operands.
bool Rounds(const Instruction& x);

// The mantissa bits to which a product may cut its f32 factors. Nothing if it must take them whole.
std::optional<int> FactorBitsOf(const Instruction& x, bool allows_tf32);

inline bool IsHalf(Type type) { return type == Type::kF16 || type == Type::kBF16; }

}  // namespace hlorun
