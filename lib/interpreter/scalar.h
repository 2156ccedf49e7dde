// What the elementwise ops mean, one element at a time.
#pragma once

#include <cstring>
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
// Most of a model is f32, which is worth reading without asking each element its type.
inline double F32At(const std::byte* elements, int64_t position) {
  float value = 0;
  std::memcpy(&value, elements + position * sizeof value, sizeof value);
  return value;
}
inline void SetF32(std::byte* elements, int64_t position, double value) {
  const auto rounded = static_cast<float>(value);
  std::memcpy(elements + position * sizeof rounded, &rounded, sizeof rounded);
}

// Apply for a range of positions in f32 arrays. Null for all but the commonest ops.
using F32Loop = void (*)(const std::byte* a, const std::byte* b, std::byte* result, int64_t begin,
                         int64_t end);
F32Loop F32LoopOf(Op op);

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
