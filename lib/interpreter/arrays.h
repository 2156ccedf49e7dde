// Ways for the interpreter's ops to loop over literals.
#pragma once

#include <absl/functional/function_ref.h>

#include <complex>
#include <vector>

#include "interpreter/scalar.h"
#include "ir/patterns.h"
#include "ir/values/literal.h"
#include "support/threads.h"

namespace hlorun::interpreter {

// Calls `visit(index, row-major position)` for each element of an array.
void ForEachIndex(const Dims& dims, const auto& visit) {
  if (Product(dims) == 0) return;
  Dims index(dims.size());
  int64_t position = 0;
  do {
    visit(index, position++);
  } while (NextIndex(index, dims));
}

// Sums are taken in a number type that is wide enough for any element: uint64_t, which wraps as
// every integer type does, double, or std::complex<double>. Calls `visit` with a zero of it.
auto WithNumberType(Type type, const auto& visit) {
  if (IsComplex(type)) return visit(std::complex<double>());
  return IsFloat(type) ? visit(0.0) : visit(uint64_t{0});
}

template <typename Number>
Number ToNumber(Type type, Scalar value) {
  if constexpr (std::is_integral_v<Number>) {
    return value.bits;
  } else if constexpr (std::is_floating_point_v<Number>) {
    return ToDouble(type, value);
  } else {
    return ToComplex(type, value);
  }
}

template <typename Number>
std::vector<Number> ToNumbers(const Literal& array) {
  std::vector<Number> numbers(array.size());
  ParallelFor(array.size(), 1, [&](int64_t begin, int64_t end) {
    const bool is_f32 = std::is_floating_point_v<Number> && array.type() == Type::kF32;
    for (int64_t i = begin; i < end; ++i)
      numbers[i] = is_f32 ? static_cast<Number>(F32At(array.data(), i))
                          : ToNumber<Number>(array.type(), array.Get(i));
  });
  return numbers;
}

template <typename Number>
Literal FromNumbers(const Shape& shape, const std::vector<Number>& numbers) {
  Literal array(shape);
  ParallelFor(array.size(), 1, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      if constexpr (std::is_integral_v<Number>) {
        array.Set(i, IntegerScalar(shape.type, numbers[i]));
      } else if (shape.type == Type::kF32) {
        SetF32(array.data(), i, std::real(numbers[i]));
      } else {
        array.Set(i, MakeScalar(shape.type, numbers[i]));
      }
    }
  });
  return array;
}

}  // namespace hlorun::interpreter
