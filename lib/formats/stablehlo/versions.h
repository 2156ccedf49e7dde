// VHLO is StableHLO with a version in each name, and with nothing left to a default.
#pragma once

#include "formats/stablehlo/syntax.h"

namespace hlorun::stablehlo {

// VHLO's own forms of numbers, lists and types become MLIR's usual ones. All else keeps its place.
Source WithoutVhloWrappers(Source source);

// The attributes that bytecode stores by position. One that ends in '?' may be absent.
std::span<const std::string_view> PropertiesOf(const Operation& op, const File& file);

// For an op that has been read. It loses its version, and a function's arguments and results get
// their attributes. A version that is not known fails with status 3.
void Settle(Operation& op, const File& file);

// The end of a message about something that may be new.
std::string BothVersions(const File& file);

}  // namespace hlorun::stablehlo
