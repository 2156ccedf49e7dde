// Files whose arrays have names: .npz and .safetensors.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ir/values/literal.h"
#include "support/input_file.h"

namespace hlorun {

struct NamedArray {
  std::string name;
  // Given the type that the caller wants, for those that NumPy stores as raw bytes.
  std::function<Literal(Type expected)> read;
};

// The format is told by the contents. The file must outlive the calls of `read`.
std::vector<NamedArray> NamedArraysOf(const InputFile& file);
bool IsSafetensors(std::string_view bytes);

}  // namespace hlorun
