#pragma once

#include "formats/reading/scanner.h"
#include "ir/values/shape.h"

namespace hlorun {

// Whether a shape, rather than a name, comes next.
bool AtShape(Scanner& scanner);
Shape ParseShape(Scanner& scanner);

// "f32[2,3]", and the "{1,0}" that may follow it.
Shape ParseTypeAndDims(Scanner& scanner);
void ParseLayout(Scanner& scanner, Shape& shape);

}  // namespace hlorun
