// NumPy's .npy format, and .npz archives of it.
#pragma once

#include <absl/functional/function_ref.h>

#include <string>
#include <string_view>
#include <vector>

#include "ir/error.h"
#include "ir/literal.h"

namespace hlorun {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";
inline constexpr std::string_view kNpzMagic = "PK";

// Fills `bytes` with what comes next in a file.
using ReadBytes = absl::FunctionRef<void(std::byte* bytes, int64_t size)>;

// Reads an array from `size` bytes. NumPy stores the types that it lacks as raw bytes: those are
// read as `expected`, if its width agrees. `name` is for messages.
Literal ReadNpy(std::string_view name, int64_t size, ReadBytes read, Type expected);
std::string WriteNpy(const Literal& array);

// The arrays in archive order. expected[i] is as for ReadNpy.
std::vector<Literal> ReadNpz(const std::string& path, std::span<const Type> expected);
std::vector<Literal> ReadNpz(const Source& archive, std::span<const Type> expected);
std::string WriteNpz(std::span<const Literal> arrays);

}  // namespace hlorun
