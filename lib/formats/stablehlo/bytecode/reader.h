#pragma once

#include "formats/stablehlo/syntax.h"
#include "support/input_file.h"

namespace hlorun::stablehlo::bytecode {

// The tree that the same module gives as text. It points into `bytes`, which are in `input`. Each
// op's location is one of the places that this adds to `source`.
File ReadFile(std::string_view bytes, const InputFile& input, Source& source);

}  // namespace hlorun::stablehlo::bytecode
