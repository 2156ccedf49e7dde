#pragma once

#include <memory>

#include "ir/module.h"

namespace hlorun::stablehlo {

// Whether the text starts as MLIR does.
bool IsMlir(const Source& source);

// Translates the function `main` and all that it calls, and verifies the module.
std::unique_ptr<Module> ReadModule(std::shared_ptr<const Source> source);

}  // namespace hlorun::stablehlo
