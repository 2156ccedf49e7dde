// Reads the attributes of attributes.h.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "formats/reading/scanner.h"
#include "ir/module.h"

namespace hlorun {

// Reads the value of field `name`. Returns false, having read nothing, if there is no such field.
bool ParseAttribute(Scanner& scanner, std::string_view name, Attributes& attributes);
bool ParseAttribute(Scanner& scanner, std::string_view name, ModuleConfig& config);
ConvolutionKind ParseConvolutionKind(Scanner& scanner);

// The first required field that is not among `given`, or an empty view.
std::string_view MissingAttribute(const Attributes& attributes,
                                  std::span<const std::string_view> given);
std::vector<std::string> AttributeNames(const Attributes& attributes);
// The attributes that we keep as text: metadata, sharding and the like.
std::span<const std::string_view> AnnotationNames();

}  // namespace hlorun
