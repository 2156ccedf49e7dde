#include "passes/legalize/expanders/expanders.h"

namespace hlorun::expanders {

// After this no value depends on a layout.
Value Bitcast(Builder& b, const Instruction& x) {
  if (x.shape.size() == 0) return b.Zeros(x.shape);
  Value bytes = b.Transpose(x.operand(0), x.operand(0)->shape.MajorToMinor());
  const int from = BitWidth(bytes->type()), to = BitWidth(x.type());
  if (std::max(from, to) % std::min(from, to) != 0) {
    Unsupported(x.location, "bitcast between {} and {} is not supported", Name(bytes->type()),
                Name(x.type()));
  }
  if (to > from) bytes = b.Reshape(bytes, {x.shape.size(), to / from});
  const Dims order = x.shape.MajorToMinor();
  return b.Transpose(b.Reshape(b.BitcastConvert(bytes, x.type()), Pick(x.dims(), order)),
                     InversePermutation(order));
}

// The narrower elements are the last dimension, least significant first.
Value BitcastConvert(Builder& b, const Instruction& x) {
  Value operand = x.operand(0);
  const int from = BitWidth(operand->type()), to = BitWidth(x.type());
  if (from % 3 == 0 || to % 3 == 0) {
    Unsupported(x.location, "bitcast-convert that regroups 6-bit floats is not supported");
  }
  // No integer is as wide as c128, so that goes by way of its two parts.
  if (from == 128) {
    const Dims dims = Join(operand->dims(), Dims{1});
    Value parts = b.Concatenate({b.Reshape(b.Unary(Op::kReal, operand), dims),
                                 b.Reshape(b.Unary(Op::kImag, operand), dims)},
                                operand->rank());
    return b.Reshape(b.BitcastConvert(parts, x.type()), x.dims());
  }
  if (to == 128) {
    Value parts = b.BitcastConvert(
        b.Reshape(operand, Join(x.dims(), from == 64 ? Dims{2} : Dims{2, 64 / from})), Type::kF64);
    const auto part = [&](int64_t i) {
      return b.Reshape(b.Slice(parts, x.rank(), i, i + 1), x.dims());
    };
    return b.Binary(Op::kComplex, part(0), part(1));
  }

  const Type wide = IntegerType(std::max(from, to), false);
  const Dims& pieces = from > to ? x.dims() : operand->dims();
  const int64_t last = std::ssize(pieces) - 1;
  Value place = b.Iota(Shape(wide, pieces), last);
  Value shifts = b.Multiply(place, b.Like(place, std::min(from, to)));
  Value bits = b.BitcastConvert(operand, IntegerType(from, false));
  if (from > to) {
    bits = b.Binary(Op::kShiftRightLogical, b.Broadcast(bits, pieces, Sequence(last)), shifts);
  } else {
    bits = b.Sum(b.Binary(Op::kShiftLeft, b.Convert(bits, wide), shifts), {last});
  }
  return b.BitcastConvert(b.Convert(bits, IntegerType(to, false)), x.type());
}

}  // namespace hlorun::expanders
