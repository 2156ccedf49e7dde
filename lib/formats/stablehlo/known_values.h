#pragma once

#include <absl/container/flat_hash_map.h>

#include "ir/module.h"

namespace hlorun::stablehlo {

// The small arrays that follow from constants and from sizes alone.
class KnownValues {
 public:
  std::optional<Literal> Of(const Instruction& x, int depth = 0);

 private:
  absl::flat_hash_map<const Instruction*, std::optional<Literal>> values_;
};

}  // namespace hlorun::stablehlo
