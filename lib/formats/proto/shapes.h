#pragma once

#include "formats/proto/values.pb.h"
#include "ir/values/shape.h"
#include "support/error.h"

namespace hlorun::proto {

Dims DimsOf(const auto& repeated_field) {
  return Dims(repeated_field.begin(), repeated_field.end());
}

// Fails with status 2 at `where` if the shape is not valid or is past a limit.
Shape ReadShape(const schema::Shape& message, Location where);
// Row-major, unless it has a layout.
void WriteShape(const Shape& shape, schema::Shape& message);

}  // namespace hlorun::proto
