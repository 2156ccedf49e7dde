// XLA's literal text: `f32[2,2] {{1, 2}, {3, 4}}`, `pred[] true`, `token`, tuples in parentheses.
#pragma once

#include <string>
#include <vector>

#include "ir/literal.h"
#include "ir/scanner.h"

namespace hlorun {

Literal ParseLiteral(Scanner& scanner);
// Every literal in `source`; there is at least one.
std::vector<Literal> ParseLiterals(const Source& source);
// What stands inside `constant(...)`: the values alone, for a shape that is already known.
Literal ParseLiteralValues(Scanner& scanner, const Shape& shape);

// Floats get the fewest digits that read back to the same bits.
std::string ToString(Type type, Scalar value);
std::string ToString(const Literal& literal);
// Shows only the ends of each long dimension of a large array.
std::string ToAbridgedString(const Literal& literal);
// The reverse of ParseLiteralValues, on one line.
std::string ValuesToString(const Literal& literal);

}  // namespace hlorun
