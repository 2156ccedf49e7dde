// Literals in files: literal text, .npy or .npz.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "ir/literal.h"

namespace hlorun {

// Tells the format by the contents. `expected` are the types of the arrays that the caller wants,
// in order, for the types that NumPy stores as raw bytes.
std::vector<Literal> ReadLiterals(const std::string& path, std::span<const Type> expected);

// Chooses the format by the extension. NumPy's formats leave tokens out.
void WriteLiteral(const std::string& path, const Literal& literal);
// Fails now if WriteLiteral would refuse a literal of this shape.
void RequireWritable(const std::string& path, const Shape& shape);

}  // namespace hlorun
