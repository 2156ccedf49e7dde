#pragma once

#include "formats/proto/values.pb.h"
#include "ir/values/literal.h"
#include "support/input_file.h"

namespace hlorun::proto {

// Reads literals out of bytes that may lie in `file`, and gives those bytes' memory back as it
// goes. Both methods fail with status 2 at `where`.
struct LiteralReader {
  const InputFile& file;
  Location where;
  bool may_borrow = true;  // to leave large arrays in the file

  Literal Read(std::string_view literal_message) const;
  // What follows a framed snapshot: the size of a shape, that shape, and each leaf's elements.
  Literal ReadFramed(std::string_view bytes) const;
};

// In the order of the layouts that `shape` has.
void WriteLiteral(const Literal& value, schema::Literal& message, const Shape& shape);
inline void WriteLiteral(const Literal& value, schema::Literal& message) {
  WriteLiteral(value, message, value.shape());
}

}  // namespace hlorun::proto
