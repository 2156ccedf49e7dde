// The shape rules that the op table names, and what they share. A rule checks an instruction's
// operands and attributes, and returns the shape that they call for.
#pragma once

#include <span>

#include "ir/module.h"

namespace hlorun {

#define HLO_OP(enumerator, name, operands, attributes, shape_rule, traits) \
  Shape shape_rule(const Instruction& x);
#include "ir/ops.def"
#undef HLO_OP

// The message continues a sentence that begins with the op's name.
template <typename... Args>
[[noreturn]] void Invalid(const Instruction& x, fmt::format_string<Args...> cause, Args&&... args) {
  BadInput(x.location, "{} {}", Name(x.op), fmt::format(cause, std::forward<Args>(args)...));
}

template <typename... Args>
void Require(bool holds, const Instruction& x, fmt::format_string<Args...> cause, Args&&... args) {
  if (!holds) Invalid(x, cause, std::forward<Args>(args)...);
}

// The shape of operand `i`, which must exist and be an array.
const Shape& ArrayOperand(const Instruction& x, int64_t i);
// The declared shape, which must be an array.
const Shape& DeclaredArray(const Instruction& x);
void RequireOperandShape(const Instruction& x, int64_t i, const Shape& expected);
// `dims` are distinct dimension numbers of `shape`.
void RequireDimsOf(const Instruction& x, std::string_view what, const Dims& dims,
                   const Shape& shape);
void RequireOnePerDim(const Instruction& x, std::string_view what, size_t count,
                      const Shape& shape);
// The one dimension that `dims` names.
int64_t SingleDimOf(const Instruction& x, const Dims& dims, const Shape& shape);
void RequireParameters(const Instruction& x, const Computation& callee,
                       std::span<const Shape> parameters);
void RequireSignature(const Instruction& x, const Computation& callee,
                      std::span<const Shape> parameters, const Shape& result);
// `callee` combines two sets of scalars of these types into one.
void RequireCombiner(const Instruction& x, const Computation& callee,
                     std::span<const Shape> arrays);
// `count` operands from `first` on, which must be arrays of the same dimensions.
std::vector<Shape> SameSizeOperands(const Instruction& x, int64_t first, int64_t count);
// How many places a window takes along each of `sizes`.
Dims WindowOutputSizes(const Instruction& x, const Window& window, const Dims& sizes);

// The shape of a convolution, for ops that hold one without being one.
Dims ConvolutionOutputDims(const Instruction& x, const ConvolutionAttrs& attrs, const Shape& input,
                           const Shape& filter);

}  // namespace hlorun

// Shapes and dimension lists are formatted only when a message is.
template <typename T>
  requires std::same_as<T, hlorun::Shape> || std::same_as<T, hlorun::Dims>
struct fmt::formatter<T> : formatter<std::string_view> {
  auto format(const T& value, format_context& context) const {
    return formatter<std::string_view>::format(hlorun::ToString(value), context);
  }
};
