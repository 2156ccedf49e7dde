// How StableHLO's text says HLO's types, constants, ops and attributes.
#pragma once

#include "formats/stablehlo/elements.h"
#include "formats/stablehlo/writer.h"

namespace hlorun::stablehlo {

std::string TypeText(const Shape& shape);
std::string ElementText(Type type, Scalar value);
std::string ConstantText(const Elements& elements);
std::string StringText(std::string_view bytes);
std::string SymbolText(std::string_view name);

struct SpelledOp {
  std::string name;
  std::vector<std::string> attributes;
  Version since = {};  // the first that has the op, with these attributes and types
};
// Of an op that is one of StableHLO's or CHLO's, but for its tuples. Fails with status 3 otherwise.
SpelledOp Spell(const Instruction& x);

}  // namespace hlorun::stablehlo
