// MLIR's words and types, over the scanner that HLO text uses.
#pragma once

#include <vector>

#include "formats/reading/scanner.h"
#include "ir/values/shape.h"

namespace hlorun::stablehlo {

// What follows '%', '@', '#' or '^', or a bare word. Empty if there is none.
std::string_view Identifier(Scanner& scanner);
// From the bracket that comes next to the one that closes it. Angle brackets count too.
void SkipNested(Scanner& scanner);

Type ParseElementType(Scanner& scanner);
// A tensor, a tuple or a token. Other types are status 3.
Shape ParseType(Scanner& scanner);

}  // namespace hlorun::stablehlo
