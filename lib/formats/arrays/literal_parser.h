// XLA's literal text: `f32[2,2] {{1, 2}, {3, 4}}`, `pred[] true`, `token`, tuples in parentheses.
#pragma once

#include <vector>

#include "formats/reading/scanner.h"
#include "ir/values/literal.h"

namespace hlorun {

Scalar ParseScalar(Scanner& scanner, Type type);
Literal ParseLiteral(Scanner& scanner);
// Every literal in `source`; there is at least one.
std::vector<Literal> ParseLiterals(const Source& source);
// What stands inside `constant(...)`: the values alone, for a shape that is already known.
Literal ParseLiteralValues(Scanner& scanner, const Shape& shape);

}  // namespace hlorun
