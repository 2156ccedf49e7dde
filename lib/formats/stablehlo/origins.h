#pragma once

#include "formats/reading/text_forms.h"
#include "formats/stablehlo/syntax.h"

namespace hlorun::stablehlo {

// The outermost name and the innermost file and line of the `loc(...)` at `where`.
SourceOrigin OriginAt(Location where, const File& file);

}  // namespace hlorun::stablehlo
