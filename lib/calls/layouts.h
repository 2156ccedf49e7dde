// A library sees memory, and takes no notice of the layouts that its call asks for. If those are
// not the ones that it assumes, it computes on other arrays than the module's.
#pragma once

#include "calls/calls.h"

namespace hlorun::calls {

// The array of the same sizes whose bytes, in the order `to`, are those of `array` in the order
// `from`. Both list dimensions from major to minor.
Value Reinterpreted(Builder& b, Value array, const Dims& from, const Dims& to);

// How a library takes the arrays of a call's highest rank to lie. All others are row-major.
enum class MatrixOrder : uint8_t { kRowMajor, kColumnMajor };

// MeaningItsExpansion, for a `call` that is written as if its arrays lay as the library assumes.
// One with no operand_layout_constraints is taken to mean just that.
CustomCall SeeingMemory(CustomCall call, std::function<MatrixOrder(const Instruction&)> order_of);
CustomCall SeeingMemory(CustomCall call, MatrixOrder order = MatrixOrder::kRowMajor);

}  // namespace hlorun::calls
