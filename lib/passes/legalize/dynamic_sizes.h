// What each op does to arrays that are padded to the bounds of their dynamic dimensions.
#pragma once

#include <span>

#include "ir/builder.h"

namespace hlorun {

struct PaddedValue {
  Instruction* value = nullptr;  // what lies in the padding is arbitrary
  // For each leaf, each dimension's size as an s32 scalar, or null where it is static.
  std::vector<Operands> sizes;

  static PaddedValue Static(Instruction* value);
  bool is_dynamic() const;
  // Of the first leaf, also if it is static.
  Instruction* SizeOf(Builder& b, int64_t d) const;
};

Shape WithoutBounds(Shape shape);

// For an op that computes, as opposed to one that calls or regroups. Status 3 if it has no rule.
PaddedValue ApplyToPadded(Builder& b, const Instruction& x, std::span<const PaddedValue> operands);

}  // namespace hlorun
