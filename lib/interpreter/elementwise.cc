#include "interpreter/arrays.h"
#include "interpreter/ops.h"

namespace hlorun::interpreter {

Literal Elementwise(const Instruction& x, Values operands) {
  if (x.Is(Op::kBitcastConvert)) return BitcastConverted(operands[0], x.shape);
  Literal result(x.shape);
  const F32Loop loop = x.type() == Type::kF32 ? F32LoopOf(x.op) : nullptr;
  ParallelFor(result.size(), 1, [&](int64_t begin, int64_t end) {
    if (loop != nullptr && !x.MixesPrecision())
      return loop(operands[0].data(), operands[1].data(), result.data(), begin, end);
    std::array<Scalar, 3> scalars;
    for (int64_t i = begin; i < end; ++i) {
      for (size_t k = 0; k < operands.size(); ++k) {
        scalars[k] = operands[k].Get(operands[k].dims().empty() ? 0 : i);
      }
      result.Set(i, Apply(x, scalars.data()));
    }
  });
  return result;
}

Literal Map(const Instruction& x, Values operands) {
  Literal result(x.shape);
  ScalarFunction function(*x.called[0]);
  std::vector<Scalar> scalars(operands.size());
  for (int64_t i = 0, size = result.size(); i < size; ++i) {
    for (size_t k = 0; k < operands.size(); ++k) scalars[k] = operands[k].Get(i);
    result.Set(i, function(scalars)[0]);
  }
  return result;
}

Literal Converted(const Literal& array, Type type) {
  if (array.type() == type) return array;
  Literal result(Shape(type, array.dims()));
  for (int64_t i = 0, size = result.size(); i < size; ++i) {
    result.Set(i, Convert(array.type(), type, array.Get(i)));
  }
  return result;
}

// The arrays are one stream of bits, least significant first.
Literal BitcastConverted(const Literal& array, const Shape& shape) {
  const int from = BitWidth(array.type()), to = BitWidth(shape.type);
  if (from >= 8 && to >= 8 && shape.type != Type::kPred) return array.ViewAs(shape);
  const auto bit_at = [&](int64_t position) {
    const int64_t byte = position / from * ByteWidth(array.type()) + position % from / 8;
    return std::to_integer<uint64_t>(array.data()[byte]) >> (position % from % 8) & 1;
  };
  Literal result(shape);
  const int64_t width = std::min(to, 8);
  for (int64_t byte = 0; byte < shape.bytes(); ++byte) {
    uint64_t bits = 0;
    for (int64_t b = 0; b < width; ++b) bits |= bit_at(byte * width + b) << b;
    result.data()[byte] = static_cast<std::byte>(to <= 8 ? WrapInteger(shape.type, bits) : bits);
  }
  return result;
}

}  // namespace hlorun::interpreter
