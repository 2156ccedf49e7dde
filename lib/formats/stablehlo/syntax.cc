#include "formats/stablehlo/syntax.h"

namespace hlorun::stablehlo {

void Region::Append(Operation op) {
  returns = op.name == "return" || op.name == "assuming_yield";
  end = op.location;
  if (returns) {
    results = std::move(op.operands);
  } else {
    operations.push_back(std::move(op));
  }
}

void Operation::AddResult(const ValueType& type) {
  if (type.quantization) {
    result_quantizations.resize(result_shapes.size());
    result_quantizations.push_back(type.quantization);
  }
  result_shapes.push_back(type.shape);
}

Attribute File::Spell(std::string_view text) {
  const Attribute attribute({spelled.get(), spelled->text.size()});
  spelled->text.append(text).append(";\n");
  return attribute;
}

}  // namespace hlorun::stablehlo
