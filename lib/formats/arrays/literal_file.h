// Literals in files: literal text, .npy, .npz, and the protos that hold literals.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "ir/values/literal.h"
#include "support/input_file.h"

namespace hlorun {

// Which side of a recorded run is wanted from a file that holds both.
enum class Role : uint8_t { kArguments, kResult };

// The values for each run that the file holds; most files hold one run's. The format is told by
// the contents. `expected` are the types of the arrays that the caller wants, in order, for the
// types that NumPy stores as raw bytes. Large arrays stay in the file. An .npz adds to `names`.
std::vector<std::vector<Literal>> ReadLiterals(InputFile file, std::span<const Type> expected,
                                               Role role,
                                               std::vector<std::string>* names = nullptr);

// Chooses the format by the extension. NumPy's formats leave tokens out.
void WriteLiteral(const std::string& path, const Literal& literal);
// Fails now if WriteLiteral would refuse a literal of this shape.
void RequireWritable(const std::string& path, const Shape& shape);

}  // namespace hlorun
