#pragma once

#include <string>
#include <string_view>

#include "ir/error.h"

namespace hlorun {

// "-" is standard input. A file that cannot be read is bad input.
Source ReadFile(const std::string& path);

// A regular file appears under its name only once it is whole. A pipe or a device is written in
// place, and "-" is standard output. Fails with status 4.
void WriteFile(const std::string& path, std::string_view contents);

}  // namespace hlorun
