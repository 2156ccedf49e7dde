// How StableHLO's text says HLO's types, constants, ops and attributes.
#pragma once

#include "formats/stablehlo/writer.h"

namespace hlorun::stablehlo {

std::string TypeText(const Shape& shape);
std::string ConstantText(const Literal& array);

struct SpelledOp {
  std::string name;
  std::vector<std::string> attributes;
  Version since = {};  // the first that has the op, with these attributes and types
};
// Of an op that is one of StableHLO's or CHLO's, but for its tuples. Fails with status 3 otherwise.
SpelledOp Spell(const Instruction& x);

}  // namespace hlorun::stablehlo
