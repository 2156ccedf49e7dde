#pragma once

#include "ir/attributes/fields.h"
#include "ir/values/dims.h"

namespace hlorun {

enum class AliasKind : uint8_t { kUnstated, kMay, kMust };
constexpr auto Spellings(AliasKind) { return Spelled("unstated", "may-alias", "must-alias"); }

// A part of the result that shares its memory with a part of an operand, or of a module's
// parameter. No value depends on it.
struct Alias {
  Dims output_index;
  int64_t input = 0;
  Dims input_index;
  AliasKind kind = AliasKind::kUnstated;

  bool operator==(const Alias&) const = default;
};

// A part of a module's parameter that any result of its shape may overwrite.
struct Donor {
  int64_t input = 0;
  Dims input_index;
};

}  // namespace hlorun
