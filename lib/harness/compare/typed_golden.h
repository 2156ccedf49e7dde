// A golden that a person typed, such as 1.414, stands for any value that rounds to it.
#pragma once

#include "formats/arrays/written_digits.h"
#include "harness/compare/tolerance.h"
#include "ir/values/literal.h"

namespace hlorun {

// The leaves of a golden, each element moved towards the actual one as far as its digits and the
// fixed bounds both allow. `digits` are those of the arrays among them, or empty.
std::vector<Literal> AsMeant(std::vector<Literal> golden, std::span<const WrittenDigits> digits,
                             const std::vector<Literal>& actual, const Tolerance& tolerance);

}  // namespace hlorun
