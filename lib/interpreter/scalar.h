// What the elementwise ops mean, one element at a time.
#pragma once

#include <span>
#include <vector>

#include "ir/module.h"

namespace hlorun::interpreter {

inline Scalar IntegerScalar(Type type, uint64_t value) {
  return {static_cast<uint64_t>(WrapInteger(type, value))};
}

// An index as a signed number; an unsigned one that does not fit is out of any range.
inline int64_t IndexValue(Type type, Scalar value) {
  return static_cast<int64_t>(IsSigned(type) ? value.bits
                                             : std::min<uint64_t>(value.bits, INT64_MAX));
}

Scalar Apply(const Instruction& elementwise, const Scalar* operands);
Scalar Convert(Type from, Type to, Scalar value);
bool Compare(const CompareAttrs& attrs, Type type, Scalar a, Scalar b);

// Calls a computation on scalars many times over. Each thread needs its own.
class ScalarFunction {
 public:
  explicit ScalarFunction(const Computation& computation);

  // The results last until the next call.
  std::span<const Scalar> operator()(std::span<const Scalar> arguments);

 private:
  const Computation& computation_;
  bool is_elementwise_;  // if so, no literals need to be made
  std::vector<Scalar> values_;
  std::vector<Scalar> results_;
};

}  // namespace hlorun::interpreter
