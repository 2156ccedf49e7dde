#pragma once

#include "formats/stablehlo/syntax.h"

namespace hlorun::stablehlo {

// Fails with status 2 at the first thing that is wrong, or with 3 at an op of another dialect.
File ParseFile(const Source& source);

}  // namespace hlorun::stablehlo
