// MLIR's types, as far as values have them.
#pragma once

#include <memory>
#include <optional>

#include "formats/reading/scanner.h"
#include "ir/values/shape.h"

namespace hlorun::stablehlo {

// The integer q stands for (q - zero point) * scale.
struct Quantization {
  Type storage = Type::kS8, expressed = Type::kF32;
  int64_t least = 0, most = 0;
  std::optional<int64_t> axis;  // along which the scales and zero points go, if there are several
  std::vector<double> scales;
  std::vector<int64_t> zero_points;

  bool operator==(const Quantization&) const = default;
};

struct ValueType {
  Shape shape;  // opaque for one that says nothing of its values
  std::shared_ptr<const Quantization> quantization = nullptr;
};

Type ParseElementType(Scanner& scanner);
// A tensor, a scalar, a tuple or a token. Other types are status 3.
ValueType ParseType(Scanner& scanner);

bool IsUnranked(const Shape& declared);
// Whether it has all the sizes that are known.
bool Fits(const Shape& shape, const Shape& declared);

}  // namespace hlorun::stablehlo
