// Literals in files: literal text, .npy, .npz, and the protos that hold literals.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "formats/arrays/written_digits.h"
#include "ir/values/literal.h"
#include "support/input_file.h"

namespace hlorun {

// Which side of a recorded run is wanted from a file that holds both.
enum class Role : uint8_t { kArguments, kResult };

// What a file says besides its values. Each read adds to it.
struct LiteralDetails {
  std::vector<std::string> names;     // of the arrays of an .npz
  std::vector<WrittenDigits> digits;  // of each array of the first run
  bool is_from_gpu = false;
};

// The values for each run that the file holds; most files hold one run's. The format is told by
// the contents. `expected` are the types of the arrays that the caller wants, in order, for the
// types that NumPy stores as raw bytes. Large arrays stay in the file.
std::vector<std::vector<Literal>> ReadLiterals(InputFile file, std::span<const Type> expected,
                                               Role role, LiteralDetails& details);

// Chooses the format by the extension. NumPy's formats leave tokens out.
void WriteLiteral(const std::string& path, const Literal& literal);
// Fails now if WriteLiteral would refuse a literal of this shape.
void RequireWritable(const std::string& path, const Shape& shape);

}  // namespace hlorun
