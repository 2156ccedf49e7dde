#pragma once

#include "formats/read_options.h"
#include "support/input_file.h"

namespace hlorun::stablehlo {

// Whether the text starts as MLIR does.
bool IsMlir(const Source& source);
// Whether they start as MLIR's bytecode, or a file of jax.export, does.
bool IsBinary(std::string_view bytes);

// These translate the entry and all that it calls, with every size known, and verify the module.
std::unique_ptr<Module> ReadText(std::shared_ptr<const Source> source, const ReadOptions& options);
std::unique_ptr<Module> ReadBinary(const InputFile& input, const ReadOptions& options);

}  // namespace hlorun::stablehlo
