#pragma once

#include "formats/read_options.h"
#include "formats/stablehlo/syntax.h"

namespace hlorun::stablehlo {

// Gives every size of the entry's arguments a value: from what the user gives for the parameters of
// `signature`, or else from the symbols in it. Fails with status 2, naming the symbols that it
// lacks.
void ResolveSizes(Region& entry, const Module& signature, const ReadOptions& options);

}  // namespace hlorun::stablehlo
