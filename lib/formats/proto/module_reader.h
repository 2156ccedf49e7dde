#pragma once

#include <memory>

#include "ir/module.h"
#include "support/input_file.h"

namespace hlorun::proto {

// Reads the bytes of an HloModuleProto, and verifies the module. It keeps nothing of the file.
std::unique_ptr<Module> ReadModule(std::string_view message, const InputFile& file);

}  // namespace hlorun::proto
