// MLIR's words, over the scanner that HLO text uses.
#pragma once

#include "formats/reading/scanner.h"

namespace hlorun::stablehlo {

// What follows '%', '@', '#' or '^', or a bare word. Empty if there is none.
std::string_view Identifier(Scanner& scanner);
// From the bracket that comes next to the one that closes it. Angle brackets count too.
void SkipNested(Scanner& scanner);
// Up to a line's end, or one of `stops`, outside any brackets.
void SkipLine(Scanner& scanner, std::string_view stops);
bool AtFileAndLine(Scanner scanner);

}  // namespace hlorun::stablehlo
