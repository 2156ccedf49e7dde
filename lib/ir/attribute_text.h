// Reads and writes the attributes of attributes.h.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "ir/attributes.h"
#include "ir/op.h"
#include "ir/scanner.h"

namespace hlorun {

Attributes DefaultAttributes(Op op);

// Reads the value of field `name`. Returns false, having read nothing, if there is no such field.
bool ParseAttribute(Scanner& scanner, std::string_view name, Attributes& attributes);
// The first required field that is not among `given`, or an empty view.
std::string_view MissingAttribute(const Attributes& attributes,
                                  std::span<const std::string_view> given);
std::vector<std::string> AttributeNames(const Attributes& attributes);
// The attributes that we keep as text: metadata, sharding and the like.
std::span<const std::string_view> AnnotationNames();

// Appends ", name=value" for each field that is required or not at its default.
void AppendAttributes(const Attributes& attributes, std::string& text);

}  // namespace hlorun
