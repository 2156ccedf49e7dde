// What a function's signature says besides its types.
#pragma once

#include "formats/stablehlo/syntax.h"
#include "ir/module.h"

namespace hlorun::stablehlo {

// Gives the module the names and the donations that `function` states for its entry.
void KeepSignature(const Operation& function, const File& file, Module& module);

// A module that has the function's parameters, with any sizes that are not known, and nothing else.
std::unique_ptr<Module> ParametersOf(const Operation& function, const File& file,
                                     std::shared_ptr<const Source> source);

}  // namespace hlorun::stablehlo
