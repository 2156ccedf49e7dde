// A quantized array is held as its integers. An op on such arrays is the op on the reals that they
// stand for, rounded to the integers of its result.
#pragma once

#include "formats/stablehlo/rules.h"

namespace hlorun::stablehlo {

// Either may be null, for an array that holds its values as they are; the result then has `type`.
Instruction* Requantized(Builder& b, Instruction* x, const Quantization* from,
                         const Quantization* to, Type type);

// Applies the op's rule, where an operand or a result is quantized.
Operands ApplyQuantized(Rule rule, Site& s);

}  // namespace hlorun::stablehlo
