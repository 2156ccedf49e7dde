// An array's elements as real numbers, of which a complex one has two. Many go at once, since
// Literal::Get and Set look at the type for each.
#pragma once

#include "ir/values/literal.h"

namespace hlorun {

inline int64_t PartCount(const Literal& array) {
  return array.size() * (IsComplex(array.type()) ? 2 : 1);
}

// Both start at the part numbered `first`. Only an array of floats can be written.
void ReadParts(const Literal& array, int64_t first, std::span<double> parts);
void WriteParts(Literal& array, int64_t first, std::span<const double> parts);

std::vector<double> PartsOf(const Literal& array);

}  // namespace hlorun
