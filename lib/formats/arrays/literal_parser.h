// XLA's literal text: `f32[2,2] {{1, 2}, {3, 4}}`, `pred[] true`, `token`, tuples in parentheses.
#pragma once

#include <vector>

#include "formats/arrays/written_digits.h"
#include "formats/reading/scanner.h"
#include "ir/values/literal.h"

namespace hlorun {

// Given `digits`, each of these adds an entry to it for each array.

Scalar ParseScalar(Scanner& scanner, Type type, WrittenDigits* digits = nullptr);
Literal ParseLiteral(Scanner& scanner, std::vector<WrittenDigits>* digits = nullptr);
// Every literal in `source`; there is at least one.
std::vector<Literal> ParseLiterals(const Source& source,
                                   std::vector<WrittenDigits>* digits = nullptr);
// What stands inside `constant(...)`: the values alone, for a shape that is already known.
Literal ParseLiteralValues(Scanner& scanner, const Shape& shape,
                           std::vector<WrittenDigits>* digits = nullptr);

}  // namespace hlorun
