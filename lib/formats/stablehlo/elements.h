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

// The hexadecimal blobs that end a file, by name.
using Resources = std::map<std::string_view, Location>;

// With the `: tensor<...>` that follows.
Elements ParseElements(Scanner& scanner, const Resources& resources);

// Unlike in HLO text, a float may be written as its bits, and a signed integer as an unsigned one.
Scalar ParseElement(Scanner& scanner, Type type);

}  // namespace hlorun::stablehlo
