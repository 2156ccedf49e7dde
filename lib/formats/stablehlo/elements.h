// The values of constants: `dense<[1, 2]>`, `dense<"0x0100">` and `dense_resource<name>`.
#pragma once

#include <map>
#include <optional>

#include "formats/reading/scanner.h"
#include "ir/values/literal.h"

namespace hlorun::stablehlo {

struct Elements {
  Shape shape;
  std::optional<Literal> values;  // a scalar if all are the same; nothing if they were left out

  bool is_splat() const { return values && values->dims().empty(); }
};

// The values that constants refer to by name.
struct Resources {
  // Returns the text that stands for them.
  std::string Add(Elements elements);

  std::map<std::string_view, Location> blobs;  // in hexadecimal, at the end of a text
  std::vector<Elements> decoded;               // of bytecode
};

// With the `: tensor<...>` that follows.
Elements ParseElements(Scanner& scanner, const Resources& resources);

// Unlike in HLO text, a float may be written as its bits, and a signed integer as an unsigned one.
Scalar ParseElement(Scanner& scanner, Type type);

}  // namespace hlorun::stablehlo
