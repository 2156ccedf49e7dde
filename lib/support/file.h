#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/error.h"

namespace hlorun {

// Of a module, of literal text, or of anything that comes through a pipe.
inline constexpr int64_t kMaxTextBytes = int64_t{1} << 31;

// Fails with status 2 past kMaxTextBytes.
void RequireTextSize(std::string_view name, size_t bytes);

// "-" is standard input. A file that cannot be read is bad input.
Source ReadFile(const std::string& path);

// A regular file appears under its name only once it is whole. A pipe or a device is written in
// place, and "-" is standard output. Fails with status 4.
void WriteFile(const std::string& path, const std::vector<std::string_view>& pieces);
inline void WriteFile(const std::string& path, std::string_view contents) {
  WriteFile(path, std::vector{contents});
}

}  // namespace hlorun
