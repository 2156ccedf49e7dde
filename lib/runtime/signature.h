// The caller's side of dynamic-padder. That pass gives each bounded dimension of the entry its
// bound, adds an s32 parameter for the size of each, and returns (result, sizes...) if the result
// has any.
#pragma once

#include <span>
#include <vector>

#include "ir/values/literal.h"

namespace hlorun {

// With any bounded dimensions.
struct Signature {
  std::vector<Shape> parameters;
  Shape result;
};

// Whether `value` is of `declared`'s types and sizes, or within those that are bounds.
bool FitsShape(const Shape& value, const Shape& declared);

std::vector<Literal> PadArguments(std::span<const Shape> declared,
                                  std::span<const Literal> arguments);
Literal TrimResult(const Shape& declared, const Literal& result);

}  // namespace hlorun
