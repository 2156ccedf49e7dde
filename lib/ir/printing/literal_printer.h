#pragma once

#include <string>

#include "ir/values/literal.h"

namespace hlorun {

// Floats get the fewest digits that read back to the same bits.
std::string ToString(Type type, Scalar value);
std::string ToString(const Literal& literal);
// Shows only the ends of each long dimension of a large array.
std::string ToAbridgedString(const Literal& literal);
// What stands inside `constant(...)`: the values alone, on one line.
std::string ValuesToString(const Literal& literal);

}  // namespace hlorun
